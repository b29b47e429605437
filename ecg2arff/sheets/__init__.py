"""Pictures of ECGs: views, facts and copies."""
