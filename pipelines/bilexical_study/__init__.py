"""The parts of ../bilexical.py."""
