"""The rsv command: arguments in, one library call, formatted output. Internal."""
