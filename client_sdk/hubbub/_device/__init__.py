"""What a `Client` is made of: state on disk, the threads that tend it, and the sender."""
