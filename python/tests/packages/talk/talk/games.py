import random

import textarena
from textarena import ObservationType


class Guess(textarena.Env):
    """The secret changes after each miss, so the game draws from `random` all along."""

    def __init__(self, highest):
        self.highest = highest

    def reset(self, num_players, seed=None):
        self.state = textarena.SinglePlayerState(num_players, seed)
        self.state.reset({}, lambda **_: "Guess <b>my</b> number… \x1b[31m")
        self.secret = random.randint(0, self.highest)

    def step(self, action):
        if action == str(self.secret) or self.state.turn == 2:
            self.state.set_outcome(float(action == str(self.secret)), "That is all.")
        self.state.add_observation(f"It was {self.secret}.", ObservationType.GAME_MESSAGE)
        self.secret = random.randint(0, self.highest)
        return self.state.step()

    def get_board_str(self):
        return f"turn {self.state.turn}"


class Bids(textarena.Env):
    """Each player says something, and the longest wins."""

    def reset(self, num_players, seed=None):
        assert 3 <= num_players <= 5, "it takes 3 to 5 players"
        self.state = textarena.FFAMultiPlayerState(num_players, seed)
        self.state.reset({"bids": []}, lambda player_id, **_: f"You are {player_id}.")

    def step(self, action):
        bids, mover = self.state.game_state["bids"], self.state.current_player_id
        bids.append(len(action))
        self.state.add_observation(action, ObservationType.PLAYER_ACTION, mover)
        if len(bids) == self.state.num_players:
            self.state.set_winners([bids.index(max(bids))], "The longest won.")
        return self.state.step()


class Table(Bids):
    """It has a number of players of its own, though it takes fewer."""

    def __init__(self, seats):
        self.seats = seats

    def reset(self, num_players=None, seed=None):
        super().reset(num_players or self.seats, seed)


class Words(Guess):
    def __init__(self):
        from nltk.corpus import words

        super().__init__(len(words.words()))
