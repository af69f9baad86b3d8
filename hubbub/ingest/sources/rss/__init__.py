"""RSS and Atom: polls feeds concurrently, and stores an excerpt of each matching entry."""
