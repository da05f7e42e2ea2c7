"""A FastAPI app on SQLite, of the usual kind."""

import sqlite3
from contextlib import asynccontextmanager, closing
from typing import Annotated

from fastapi import BackgroundTasks, Depends, FastAPI, HTTPException, Request, WebSocket
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field


@asynccontextmanager
async def lifespan(app):
    with closing(sqlite3.connect(app.state.path)) as database:
        database.execute("create table if not exists notes (id integer primary key, text)")
    app.state.log = []
    yield
    app.state.log.append("stopped")


app = FastAPI(lifespan=lifespan)


def connect(request: Request):
    with closing(sqlite3.connect(request.app.state.path, check_same_thread=False)) as database, database:
        yield database


Database = Annotated[sqlite3.Connection, Depends(connect)]


class Note(BaseModel):
    text: str = Field(min_length=1)


@app.post("/notes", status_code=201)
def add(note: Note, database: Database, tasks: BackgroundTasks):
    tasks.add_task(app.state.log.append, note.text)
    return {"id": database.execute("insert into notes (text) values (?)", [note.text]).lastrowid}


@app.get("/notes/{number}")
async def read(number: int, database: Database) -> Note:
    if row := database.execute("select text from notes where id = ?", [number]).fetchone():
        return Note(text=row[0])
    raise HTTPException(404)


@app.get("/export")
def export(database: Database):
    return StreamingResponse(f"{text}\n" for [text] in database.execute("select text from notes").fetchall())


@app.websocket("/shout")
async def shout(socket: WebSocket):
    await socket.accept()
    async for text in socket.iter_text():
        await socket.send_text(text.upper())
