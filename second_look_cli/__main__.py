import sys

from second_look_cli.main import main

sys.exit(main())
