"""`hubbub demo`: a month in the life of the example app in examples/notes."""
