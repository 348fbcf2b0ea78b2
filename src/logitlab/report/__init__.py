"""The page that tells an instructor what to reteach."""
