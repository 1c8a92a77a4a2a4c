"""The greedy neural dependency parser of Chen and Manning (2014)."""
