"""Each format is a function from a result to text."""
