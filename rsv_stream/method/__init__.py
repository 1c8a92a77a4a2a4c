"""The mathematics, on plain arrays. Internal."""
