"""The certificate checker. It imports nothing else of callfront, so it shares no solver's mistakes."""
