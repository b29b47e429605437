"""What in a dataset would flatter a score: copies, and classes that the page gives away."""
