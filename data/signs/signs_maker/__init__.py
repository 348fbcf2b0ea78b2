"""Making the signs table, from drawn signs or from photographs."""
