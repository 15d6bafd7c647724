"""This file gives the fixture `airflow` package scope, so that it stops after these tests."""
