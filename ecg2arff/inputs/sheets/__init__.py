"""Pictures of ECGs: decoding, views, facts and copies."""
