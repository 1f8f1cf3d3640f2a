//! Text as search sees it. Indexes keep these tokens, so a change here needs a rebuild.

mod fold;

use std::borrow::Cow;

pub use fold::fold_case;
use fold::{Folded, fold, is_flag_tag};
use scrollback_schemas::Highlight;
use unicode_normalization::char::is_combining_mark;
use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};
use xxhash_rust::xxh3::xxh3_64;

/// A longer token keeps this many characters, and a hash of the whole.
pub const TOKEN_CHARS: usize = 64;

/// Marks a space or punctuation in a script whose every character is a token, so that the end of
/// one word and the start of the next do not match as a word.
const PAUSE: &str = "_";

/// Calls `emit` with each token of `text` and its place there. No token holds white space.
pub fn tokenize(text: &str, mut emit: impl FnMut(&str, Highlight)) {
    let folded = fold(text);
    let mut token = String::with_capacity(TOKEN_CHARS);
    let mut previous = None;
    let mut at = 0;
    while let Some(first) = folded.get(at) {
        let class = Class::of(first.char);
        let length = token_length(class, &folded[..at], &folded[at..]);
        if length == 0 {
            at += 1;
            continue;
        }
        if class == Class::Unspaced && matches!(previous, Some((Class::Unspaced, end)) if end < at)
        {
            emit(PAUSE, Highlight { start: first.start, end: first.start });
        }
        let chars = &folded[at..at + length];
        token.clear();
        token.extend(chars.iter().map(|c| c.char).filter(|&c| c != '\''));
        emit(&bounded(&token), Highlight { start: first.start, end: chars[length - 1].end });
        at += length;
        previous = Some((class, at));
    }
}

pub fn tokens(text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    tokenize(text, |token, _| tokens.push(token.to_owned()));
    tokens
}

/// `text`, or a stand-in for it that is short enough for any engine to index whole.
pub fn bounded(text: &str) -> Cow<'_, str> {
    if text.len() > TOKEN_CHARS
        && let Some((cut, _)) = text.char_indices().nth(TOKEN_CHARS)
    {
        return format!("{}~{:016x}", &text[..cut], xxh3_64(text.as_bytes())).into();
    }
    text.into()
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// A letter or digit of a script that puts spaces between words.
    Letter,
    /// One of a script that does not, or that joins particles to its words, as Korean does.
    Unspaced,
    Mark,
    Symbol,
    HalfFlag,
    Separator,
}

impl Class {
    #[inline]
    fn of(c: char) -> Self {
        match c {
            'a'..='z' | '0'..='9' => Self::Letter,
            ..='\x7f' => Self::Separator,
            _ => Self::beyond_ascii(c),
        }
    }

    fn beyond_ascii(c: char) -> Self {
        match c {
            '\u{1f1e6}'..='\u{1f1ff}' => Self::HalfFlag,
            // The whole block, so that emoji newer than our tables count too.
            '\u{1f000}'..='\u{1faff}' => Self::Symbol,
            'ー' | '〆' => Self::Unspaced,
            _ if is_combining_mark(c) || is_flag_tag(c) => Self::Mark,
            _ if c.is_emoji_char() => Self::Symbol,
            _ if c.is_alphanumeric() && is_unspaced(c.script()) => Self::Unspaced,
            _ if c.is_alphanumeric() => Self::Letter,
            _ if c.general_category() == GeneralCategory::OtherSymbol => Self::Symbol,
            _ => Self::Separator,
        }
    }
}

fn is_unspaced(script: Script) -> bool {
    use Script::{Bopomofo, Han, Hangul, Hiragana, Katakana, Khmer, Lao, Myanmar, Thai, Yi};
    matches!(
        script,
        Han | Hiragana | Katakana | Bopomofo | Yi | Hangul | Thai | Lao | Khmer | Myanmar
    )
}

/// How many characters of `rest`, which starts with one of `class`, make a token. Maybe none.
fn token_length(class: Class, before: &[Folded], rest: &[Folded]) -> usize {
    let char_at = |at: usize| rest.get(at).map_or(' ', |c| c.char);
    let is = |at, class| Class::of(char_at(at)) == class;
    let run_of = |classes: &[Class]| {
        1 + rest[1..].iter().take_while(|c| classes.contains(&Class::of(c.char))).count()
    };
    match class {
        Class::Letter => {
            let end = run_of(&[Class::Letter, Class::Mark]);
            // Other apostrophes part words (Ann's, l'été), but "can't" does not hold "can".
            let is_negation = char_at(end) == '\'' && char_at(end - 1) == 'n';
            let is_negation = is_negation && char_at(end + 1) == 't' && !is(end + 2, Class::Letter);
            if is_negation { end + 2 } else { end }
        }
        Class::Unspaced | Class::Symbol => run_of(&[Class::Mark]),
        Class::HalfFlag => 1 + usize::from(is(1, Class::HalfFlag)),
        Class::Mark | Class::Separator => {
            // The only punctuation that people search for: C++ and C#.
            let follows_letter = || before.last().is_some_and(|c| c.char.is_ascii_lowercase());
            match char_at(0) {
                '+' if char_at(1) == '+' && follows_letter() => 2,
                '#' if !is(1, Class::Letter) && follows_letter() => 1,
                _ => 0,
            }
        }
    }
}
