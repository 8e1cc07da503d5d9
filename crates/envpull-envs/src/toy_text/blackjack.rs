//! Blackjack against a dealer who draws to 17, from an endless deck.
//!
//! - Kwargs: with `natural` (false), a natural that wins pays 1.5. With `sab` (true), which overrides
//!   that, a natural beats everything but a natural.
//! - Attributes: `player`, `dealer`, `natural` and `sab`.

use envpull_sdk::{
    Attributes, Config, Context, Description, Env, Error, Frame, Observation, Result, Rng, Space,
    Step,
};

use super::rules::{describe, wants_text};
use crate::draw::{Canvas, Point, colours::*};

const RANKS: [&str; 13] = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const TEN: u8 = 9;

#[derive(Clone)]
pub(crate) struct Blackjack {
    /// Whether a natural that wins pays 1.5.
    natural: bool,
    /// Whether Sutton and Barto's rule holds instead: a natural beats all but a natural.
    sab: bool,
    wants_text: bool,
    player: Hand,
    dealer: Hand,
    /// The suit of the dealer's open card.
    suit: u8,
    dealer_has_played: bool,
}

#[derive(Clone, Default)]
struct Hand {
    /// Indexes into [`RANKS`]. Only a hand that goes on after a bust has more cards than fit.
    ranks: [u8; 21],
    cards: u8,
    /// With aces as 1.
    sum: u32,
    has_ace: bool,
}

fn worth(rank: u8) -> u32 {
    u32::from(rank.min(TEN)) + 1
}

impl Hand {
    #[inline]
    fn deal(&mut self, rng: &mut Rng) {
        (self.cards, self.sum, self.has_ace) = (0, 0, false);
        self.hit(rng);
        self.hit(rng);
    }

    #[inline]
    fn hit(&mut self, rng: &mut Rng) {
        self.add(rng.integers(0, RANKS.len() as i64) as u8);
    }

    #[inline]
    fn add(&mut self, rank: u8) {
        if let Some(place) = self.ranks.get_mut(usize::from(self.cards)) {
            (*place, self.cards) = (rank, self.cards + 1);
        }
        self.sum = self.sum.saturating_add(worth(rank));
        self.has_ace |= rank == 0;
    }

    fn has_usable_ace(&self) -> bool {
        self.has_ace & (self.sum <= 11)
    }

    fn total(&self) -> u32 {
        self.sum + 10 * u32::from(self.has_usable_ace())
    }

    fn is_bust(&self) -> bool {
        self.sum > 21
    }

    fn score(&self) -> u32 {
        if self.is_bust() { 0 } else { self.total() }
    }

    fn is_natural(&self) -> bool {
        (self.cards == 2) & (self.total() == 21)
    }

    /// Offers the hand as a list of what its cards are worth.
    fn offer(&mut self, attributes: &mut Attributes, name: &str) -> Result<()> {
        let worths = || Vec::from_iter(self.ranks[..self.cards.into()].iter().copied().map(worth));
        let Some(given) = attributes.property::<Vec<u8>, _>(name, worths)? else { return Ok(()) };
        if !(1..=self.ranks.len()).contains(&given.len())
            || given.iter().any(|it| !(1..=10).contains(it))
        {
            return Err(Error::argument(format!(
                "`{name}` must be 1 to 21 cards, each from 1 to 10"
            )));
        }
        *self = Self::default();
        given.into_iter().for_each(|worth| self.add(worth - 1));
        Ok(())
    }

    /// The sum, whether there is an ace, and then each rank.
    fn to_numbers(&self) -> Vec<u32> {
        let ranks = self.ranks[..self.cards.into()].iter().map(|&rank| rank.into());
        [self.sum, self.has_ace.into()].into_iter().chain(ranks).collect()
    }

    fn from_numbers(numbers: &[u32]) -> Option<Self> {
        let ([sum, has_ace], ranks) = numbers.split_first_chunk()?;
        let mut hand = Self::default();
        for &rank in ranks {
            hand.add(((rank as usize) < RANKS.len()).then_some(rank as u8)?);
        }
        Some(Self { sum: *sum, has_ace: *has_ace == 1, ..hand })
    }

    fn names(&self) -> Vec<&'static str> {
        self.ranks[..self.cards.into()].iter().map(|&rank| RANKS[usize::from(rank)]).collect()
    }
}

impl Env for Blackjack {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            natural: config.get("natural", false)?,
            sab: config.get("sab", false)?,
            wants_text: wants_text(config),
            player: Hand::default(),
            dealer: Hand::default(),
            suit: 0,
            dealer_has_played: false,
        })
    }

    fn describe(&self) -> Description {
        describe(Space::tuple([32, 11, 2].map(Space::discrete)), 2).rows_per_thread(512)
    }

    #[inline]
    fn reset(&mut self, context: &mut Context) -> Result<()> {
        let rng = context.rng();
        self.dealer.deal(rng);
        self.player.deal(rng);
        // These two draws only change the picture, but Gymnasium's later cards depend on them.
        self.suit = rng.integers(0, 4) as u8;
        if self.dealer.ranks[0] >= TEN {
            self.dealer.ranks[0] = TEN + 1 + rng.integers(0, 3) as u8;
        }
        self.dealer_has_played = false;
        Ok(())
    }

    #[inline]
    fn step(&mut self, action: &i64, context: &mut Context) -> Result<Step> {
        let (player, dealer) = (&mut self.player, &mut self.dealer);
        if *action == 1 {
            player.hit(context.rng());
            let bust = player.is_bust();
            return Ok(Step::reward((-i32::from(bust)).into()).terminated(bust));
        }
        while dealer.total() < 17 {
            dealer.hit(context.rng());
        }
        self.dealer_has_played = true;
        let result = f64::from(player.score().cmp(&dealer.score()) as i8);
        let reward = match player.is_natural() {
            true if self.sab && !dealer.is_natural() => 1.0,
            true if !self.sab && self.natural && result == 1.0 => 1.5,
            _ => result,
        };
        Ok(Step::reward(reward).terminated(true))
    }

    #[inline]
    fn observe(&self) -> impl Observation {
        let (player, open) = (&self.player, worth(self.dealer.ranks[0]));
        (i64::from(player.total()), i64::from(open), i64::from(player.has_usable_ace()))
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        attributes.variable("natural", &mut self.natural)?;
        attributes.variable("sab", &mut self.sab)?;
        let table = vec![self.suit.into(), self.dealer_has_played.into()];
        let whole = || vec![self.player.to_numbers(), self.dealer.to_numbers(), table];
        if let Some(given) = attributes.property::<Vec<Vec<u32>>, _>(Attributes::STATE, whole)? {
            let unfit = || Error::argument("that is no state of Blackjack");
            let [player, dealer, table] = &given[..] else { return Err(unfit()) };
            let &[suit @ ..4, has_played] = &table[..] else { return Err(unfit()) };
            let hands = Hand::from_numbers(player).zip(Hand::from_numbers(dealer));
            (self.player, self.dealer) = hands.ok_or_else(unfit)?;
            (self.suit, self.dealer_has_played) = (suit as u8, has_played == 1);
        }
        self.player.offer(attributes, "player")?;
        self.dealer.offer(attributes, "dealer")
    }

    fn render(&mut self) -> Result<Frame> {
        let (mut dealer, mut dealer_total) = (self.dealer.names(), self.dealer.total());
        if !self.dealer_has_played {
            dealer = vec![RANKS[usize::from(self.dealer.ranks[0])], "?"];
            dealer_total = worth(self.dealer.ranks[0]);
        }
        let (player, total) = (self.player.names(), self.player.total());
        if self.wants_text {
            let ace = if self.player.has_usable_ace() { ", usable ace" } else { "" };
            let (dealer, player) = (dealer.join(" "), player.join(" "));
            return Ok(Frame::Text(format!(
                "dealer: {dealer} ({dealer_total})\nplayer: {player} ({total}{ace})\n"
            )));
        }
        let mut canvas = Canvas::new(600, 400, INK);
        canvas.rectangle([10.0, 10.0], [580.0, 380.0], 40.0, TEAL);
        canvas.line(&[[50.0, 200.0], [550.0, 200.0]], 2.0, GRASS);
        draw_hand(&mut canvas, 105.0, &dealer, self.suit.into(), dealer_total, false);
        let soft = self.player.has_usable_ace();
        draw_hand(&mut canvas, 295.0, &player, usize::from(self.suit) + 2, total, soft);
        canvas.into_frame()
    }
}

/// Draws a total and its cards along the height `y`. Suits count on from `first_suit`.
fn draw_hand(
    canvas: &mut Canvas,
    y: f64,
    cards: &[&str],
    first_suit: usize,
    total: u32,
    soft: bool,
) {
    canvas.circle(
        [90.0, y],
        40.0,
        if total > 21 {
            CORAL
        } else if soft {
            GOLD
        } else {
            PAPER
        },
    );
    canvas.text(&total.to_string(), [90.0, y], 30.0, INK);
    let spacing = (310.0 / (cards.len() as f64 - 1.0)).min(106.0);
    for (index, &name) in cards.iter().enumerate() {
        let x = 208.0 + spacing * index as f64;
        canvas.rectangle([x - 48.0, y - 68.0], [96.0, 136.0], 14.0, INK);
        canvas.rectangle([x - 46.0, y - 66.0], [92.0, 132.0], 12.0, PAPER);
        if name == "?" {
            canvas.rectangle([x - 38.0, y - 58.0], [76.0, 116.0], 8.0, WATER);
            canvas.polygon(&[[x, y - 36.0], [x + 24.0, y], [x, y + 36.0], [x - 24.0, y]], ICE);
            continue;
        }
        let suit = (first_suit + index) % 4;
        let colour = if matches!(suit, 1 | 2) { CORAL } else { INK };
        canvas.text(name, [x - 22.0, y - 42.0], 24.0, colour);
        let at = |[right, down]: Point| [x + right, y + 16.0 + down];
        let (lobes, body): (&[Point], &[Point]) = match suit {
            0 => (&[[0.0, -13.0], [-12.0, 5.0], [12.0, 5.0], [0.0, 0.0]], &[]),
            1 => (&[], &[[0.0, -26.0], [20.0, 0.0], [0.0, 26.0], [-20.0, 0.0]]),
            2 => (
                &[[-11.0, -9.0], [11.0, -9.0]],
                &[[-20.0, -1.0], [0.0, -8.0], [20.0, -1.0], [0.0, 24.0]],
            ),
            _ => (
                &[[-11.0, 5.0], [11.0, 5.0]],
                &[[-20.0, -3.0], [0.0, 4.0], [20.0, -3.0], [0.0, -26.0]],
            ),
        };
        lobes.iter().for_each(|&centre| canvas.circle(at(centre), 12.0, colour));
        canvas.polygon(&body.iter().copied().map(at).collect::<Vec<_>>(), colour);
        if colour == INK {
            canvas.polygon(&[[0.0, 0.0], [8.0, 27.0], [-8.0, 27.0]].map(at), colour);
        }
    }
}
