"""The page and its files."""

from fastapi import FastAPI

from qdvmd.api.service import Service


def add_page(app: FastAPI, service: Service) -> None:
    pass
