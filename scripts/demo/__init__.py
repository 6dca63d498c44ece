"""`make demo`: a throwaway board on which scripted agents work through the real API. No model runs."""
