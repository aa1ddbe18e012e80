# /// script
# requires-python = ">=3.11"
# dependencies = ["trustme>=1.2"]
# ///
"""Make the certificate and the passwords for the secured broker. See docs/security.md."""

import argparse
import base64
import hashlib
import re
import secrets
from pathlib import Path

import trustme

HERE = Path(__file__).parent
LOCAL_NAMES = ("broker", "localhost", "127.0.0.1")
ITERATIONS = 101  # Mosquitto's own default; the passwords are random, and a login stalls the whole broker


def password_line(account: str, password: str) -> str:
    """A line of Mosquitto's password file: salted PBKDF2-SHA512, as `mosquitto_passwd` writes it."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ITERATIONS)
    return f"{account}:$7${ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}\n"


def make_secrets(hosts: list[str]) -> dict[str, bytes]:
    """The files by name. The authority's key is not among them, so it can never sign anything else."""
    authority = trustme.CA(organization_name="quietloop", organization_unit_name="authority")
    certificate = authority.issue_cert(
        *LOCAL_NAMES, *hosts, organization_name="quietloop", organization_unit_name="broker"
    )
    accounts = re.findall(r"^user (\S+)", (HERE / "acl").read_text(), re.MULTILINE)
    passwords = {account: secrets.token_urlsafe(24) for account in accounts}
    return {
        "ca.crt": authority.cert_pem.bytes(),
        "broker.crt": certificate.cert_chain_pems[0].bytes(),
        "broker.key": certificate.private_key_pem.bytes(),
        "passwords": "".join(password_line(*login) for login in passwords.items()).encode(),
        **{f"{account}.password": password.encode() for account, password in passwords.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", nargs="+", metavar="HOST", help="a name or address that clients will use")
    parser.add_argument("--out", type=Path, default=HERE / "secrets", help="a new folder for the files")
    arguments = parser.parse_args()
    try:
        files = make_secrets(arguments.hosts)
    except ValueError as error:
        parser.error(f"HOST must be a bare name or address, such as lab-pc.local or 192.0.2.7: {error}")
    try:
        arguments.out.mkdir(mode=0o700)
    except OSError as error:
        parser.error(f"{arguments.out}: {error.strerror}; to replace every password, delete the folder first")
    for name, content in files.items():
        (arguments.out / name).write_bytes(content)
        # The folder keeps other users out. Each file is mounted alone, for a container with another user id.
        (arguments.out / name).chmod(0o644)
    print(f"Wrote the certificate and the passwords to {arguments.out}")


if __name__ == "__main__":
    main()
