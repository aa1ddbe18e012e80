"""Stand-ins for the Python, Mosquitto and Prometheus images, made from Debian's packages with no registry.

Run this file as root to build them; it prints the variables that make Compose use them.
"""

import hashlib
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

TAG = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]  # an edit here makes new images
ROOT_IMAGE = f"quietloop-debian:{TAG}"
PACKAGES = "python3-venv,ca-certificates,mosquitto,mosquitto-clients,busybox"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
UNUSED = ["tmp", "var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale", "usr/share/man"]

# What docker-compose.yml relies on in each official image. The first two have BusyBox's tools.
RECIPES = {
    "mosquitto": 'CMD ["mosquitto", "-c", "/mosquitto/config/mosquitto.conf"]',
    "prometheus": 'RUN install -d -o nobody /prometheus\nWORKDIR /prometheus\nUSER nobody\nENTRYPOINT ["prometheus"]',
    "base": f"ENV PIP_CERT={BUNDLE} SSL_CERT_FILE={BUNDLE}",
}


def run(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


def exists(image):
    return subprocess.run(["docker", "image", "inspect", image], capture_output=True).returncode == 0


def import_root():
    """One Debian system with all three programs, which the images share."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        run("debootstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm", root)
        # Prometheus depends on a dozen packages for its web pages; the server alone is enough.
        run("chroot", root, "sh", "-c", "cd /tmp && apt-get -qq download prometheus && dpkg -x *.deb .")
        shutil.move(root / "tmp/usr/bin/prometheus", root / "usr/bin")
        for tool in ("wget", "netstat"):
            (root / "usr/local/bin" / tool).symlink_to("/bin/busybox")
        # pip in a build then trusts what this machine trusts, such as a lab's package mirror.
        shutil.copy(ssl.get_default_verify_paths().cafile or BUNDLE, f"{root}{BUNDLE}")
        archive = Path(scratch, "root.tar")
        run("tar", "-cf", archive, "-C", root, *(f"--exclude=./{folder}/*" for folder in UNUSED), ".")
        run("docker", "import", archive, ROOT_IMAGE)


def build():
    """Build what is missing, and return the variables that name the images."""
    if not exists(ROOT_IMAGE):
        import_root()
    variables = {}
    for name, recipe in RECIPES.items():
        image = variables[f"QUIETLOOP_{name.upper()}_IMAGE"] = f"quietloop-debian-{name}:{TAG}"
        if not exists(image):
            run("docker", "build", "-t", image, "-", input=f"FROM {ROOT_IMAGE}\n{recipe}\n", text=True)
    return variables


if __name__ == "__main__":
    for variable, image in build().items():
        print(f"{variable}={image}")
