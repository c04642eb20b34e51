"""The simulator interface, its back ends and furnished rooms."""
