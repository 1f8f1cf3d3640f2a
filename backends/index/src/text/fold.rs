//! Removes the differences that a searcher does not type: case, accents, width and skin tone.

use std::iter;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};

/// A folded character, and the code points of the original that it came from.
#[derive(Clone, Copy)]
pub struct Folded {
    pub char: char,
    pub start: u32,
    pub end: u32,
}

pub fn fold(text: &str) -> Vec<Folded> {
    if text.is_ascii() {
        let plain = text.bytes().map(|byte| byte.to_ascii_lowercase().into());
        return plain
            .zip(0..)
            .map(|(char, start)| Folded { char, start, end: start + 1 })
            .collect();
    }
    let mut folded = Vec::with_capacity(text.len());
    let mut chars = text.char_indices().peekable();
    let mut end = 0;
    while let Some((at, base)) = chars.next() {
        let start = end;
        end += 1 + iter::from_fn(|| chars.next_if(|&(_, c)| clings(c))).count() as u32;
        let cluster = &text[at..chars.peek().map_or(text.len(), |&(next, _)| next)];
        let mut emit = |char| folded.push(Folded { char, start, end });
        if cluster.len() == 1 {
            emit(base.to_ascii_lowercase());
        } else if !base.is_ascii() && base.is_emoji_char() {
            // Normalising would spell ™ out, and join it to the word before.
            cluster.chars().filter(|&c| c == base || is_flag_tag(c)).for_each(emit);
        } else {
            let plain = cluster.nfkd().default_case_fold().nfkd();
            plain.filter(without_accents()).nfc().for_each(|c| respell(c, &mut emit));
        }
    }
    folded
}

/// For names, which are compared whole, and in which an accent tells two people apart.
pub fn fold_case(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.nfkd().default_case_fold().nfc().collect()
    }
}

/// The invisible letters that make a black flag the flag of, say, Wales.
pub fn is_flag_tag(c: char) -> bool {
    matches!(c, '\u{e0020}'..='\u{e007f}')
}

/// Whether `c` only modifies the character before it.
fn clings(c: char) -> bool {
    match c {
        ..'\u{300}' => false,
        // Skin tones, the vowels and finals of decomposed Hangul, and half-width voicing marks.
        '\u{1f3fb}'..='\u{1f3ff}' | '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}' => true,
        _ => is_combining_mark(c) || is_flag_tag(c),
    }
}

/// A filter over decomposed text.
fn without_accents() -> impl FnMut(&char) -> bool {
    let mut base = ' ';
    move |&c| {
        if is_combining_mark(c) {
            return !is_accent(c, base);
        }
        base = c;
        c.general_category() != GeneralCategory::Format
    }
}

/// Most scripts spell with their marks: Thai and Devanagari vowels, Japanese voicing, Russian й.
fn is_accent(mark: char, base: char) -> bool {
    match (base.script(), mark) {
        (_, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}') => true,
        (Script::Cyrillic, '\u{308}') => base == 'е',
        (Script::Cyrillic, '\u{300}' | '\u{301}') => !matches!(base, 'г' | 'к'),
        (Script::Cyrillic, _) => mark != '\u{306}',
        (Script::Common, KEYCAP) => false,
        (Script::Latin | Script::Greek | Script::Arabic | Script::Hebrew | Script::Common, _) => {
            true
        }
        _ => false,
    }
}

const KEYCAP: char = '\u{20e3}';

/// What Unicode does not decompose, as people type it on a plain keyboard.
fn respell(c: char, emit: &mut impl FnMut(char)) {
    let plain = match c {
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ı' => "i",
        'ł' => "l",
        'þ' => "th",
        '’' | '‘' | 'ʼ' => "'",
        KEYCAP => " ",
        // The Arabic tatweel only stretches a word.
        '\u{640}' => "",
        _ => return emit(c),
    };
    plain.chars().for_each(emit);
}
