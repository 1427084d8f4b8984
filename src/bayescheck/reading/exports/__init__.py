"""The guesses that text exports and workbooks need, and that typed data is spared."""
