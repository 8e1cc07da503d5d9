spec_version: 1
name: notebook
description: Keeps notes
app: server.app:app
