"""Each way of turning a recording into named features."""
