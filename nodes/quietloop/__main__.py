"""`python -m quietloop`"""

from quietloop.cli import main

main()
