//! A query in tantivy's terms.

use std::ops::Bound;

use scrollback_schemas::UserId;
use tantivy::query::{
    AllQuery, BooleanQuery, EmptyQuery, EnableScoring, InvertedIndexRangeQuery, Occur, PhraseQuery,
    Query as TantivyQuery, RangeQuery, TermQuery, TermSetQuery,
};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocAddress, DocSet, Searcher, TERMINATED, Term};

use super::listed::{self, Listed};
use super::ranking::rank;
use super::schema::{FIELDS, States};
use crate::key::Key;
use crate::query::Condition;
use crate::{Hits, Query};

pub fn search(searcher: &Searcher, query: &Query) -> tantivy::Result<Hits> {
    let weight = all(&query.conditions).weight(EnableScoring::disabled_from_searcher(searcher))?;
    let (total, places) = rank(searcher, &*weight, &query.paging)?;
    Ok(query.paging.page(total, places))
}

/// Reads one document for each author: the first by none of those already found.
pub fn authors(searcher: &Searcher, query: &Query) -> tantivy::Result<Vec<UserId>> {
    let mut conditions = query.conditions.clone();
    let (mut authors, mut states) = (Vec::new(), States::new(searcher));
    while authors.len() < query.paging.limit
        && let Some(address) = first_match(searcher, &all(&conditions))?
        && let Some(create) = states.at(address)?.created()
    {
        conditions.push(Condition::from(Key::author(&create.author_id)).negated_if(true));
        authors.push(create.author_id.clone());
    }
    Ok(authors)
}

fn first_match(searcher: &Searcher, query: &BooleanQuery) -> tantivy::Result<Option<DocAddress>> {
    let weight = query.weight(EnableScoring::disabled_from_searcher(searcher))?;
    for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
        let mut docs = weight.scorer(segment, 1.0)?;
        while docs.doc() != TERMINATED {
            if !segment.is_deleted(docs.doc()) {
                return Ok(Some(DocAddress::new(ordinal, docs.doc())));
            }
            docs.advance();
        }
    }
    Ok(None)
}

/// One of `conditions` must be positive, as a scope is.
fn all(conditions: &[Condition]) -> BooleanQuery {
    let clause = |condition: &Condition| match condition {
        Condition::Not(inner) => (Occur::MustNot, excluded(inner)),
        _ => (Occur::Must, translate(condition)),
    };
    BooleanQuery::new(conditions.iter().map(clause).collect())
}

fn excluded(condition: &Condition) -> Box<dyn TantivyQuery> {
    let query = translate(condition);
    if !has_phrase(condition) {
        return query;
    }
    // Tantivy 0.27 seeks backwards in a phrase that it excludes, which its own checks forbid.
    Box::new(Listed::new(move |segment| {
        let weight = query.weight(EnableScoring::disabled_from_schema(&FIELDS.schema))?;
        listed::matches(&*weight, segment)
    }))
}

fn has_phrase(condition: &Condition) -> bool {
    match condition {
        Condition::Phrase(tokens) => tokens.len() > 1,
        Condition::All(parts) => parts.iter().any(has_phrase),
        _ => false,
    }
}

fn translate(condition: &Condition) -> Box<dyn TantivyQuery> {
    let word = |token: &str| Term::from_field_text(FIELDS.words, token);
    let key = |key: &Key| Term::from_field_text(FIELDS.keys, key.as_str());
    let exactly = |term| Box::new(TermQuery::new(term, IndexRecordOption::Basic));
    match condition {
        Condition::AnyKey(keys) => match &keys[..] {
            [] => Box::new(EmptyQuery),
            [only] => exactly(key(only)),
            keys => Box::new(TermSetQuery::new(keys.iter().map(key))),
        },
        Condition::Phrase(tokens) => match &tokens[..] {
            [only] => exactly(word(only)),
            tokens => Box::new(PhraseQuery::new(tokens.iter().map(|token| word(token)).collect())),
        },
        Condition::Prefix(start) => {
            let end = word(&format!("{start}{}", char::MAX));
            Box::new(InvertedIndexRangeQuery::new(
                Bound::Included(word(start)),
                Bound::Excluded(end),
            ))
        }
        Condition::Ids(ids) => {
            let bound = |id| Bound::Included(Term::from_field_i64(FIELDS.id, id));
            Box::new(RangeQuery::new(bound(ids.start().0), bound(ids.end().0)))
        }
        Condition::All(parts) => Box::new(all(parts)),
        Condition::Not(inner) => Box::new(BooleanQuery::new(vec![
            (Occur::Must, Box::new(AllQuery)),
            (Occur::MustNot, excluded(inner)),
        ])),
    }
}
