"""Where work runs: cores, devices and clusters, with the cache that lets it resume."""
