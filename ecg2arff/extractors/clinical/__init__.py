"""`--net clinical`: measurements that a cardiologist can name."""
