"""Why a version answered as it did: each column's Shapley value."""
