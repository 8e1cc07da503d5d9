name: tally
app: server.app:app
