"""The crawling engine, which schedules, fetches, handles and commits requests. It knows no job."""
