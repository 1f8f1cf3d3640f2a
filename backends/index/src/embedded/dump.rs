//! Reads every document, as of one commit.

use futures::{Stream, StreamExt, stream};
use scrollback_backend::Result;
use tantivy::{DocAddress, DocId, Searcher};

use super::folder::passing;
use super::schema::States;
use crate::Documents;

const PAGE: DocId = 4096;

pub fn pages(searcher: Searcher) -> impl Stream<Item = Result<Documents>> {
    let segments = searcher.segment_readers().iter().zip(0..);
    let starts = segments.flat_map(|(segment, number)| {
        (0..segment.max_doc()).step_by(PAGE as usize).map(move |doc| DocAddress::new(number, doc))
    });
    stream::iter(Vec::from_iter(starts)).then(move |start| {
        let searcher = searcher.clone();
        async move { tokio::task::spawn_blocking(move || page(&searcher, start)).await.map_err(passing) }
    })
}

fn page(searcher: &Searcher, start: DocAddress) -> Documents {
    let segment = searcher.segment_reader(start.segment_ord);
    let docs = start.doc_id..segment.max_doc().min(start.doc_id + PAGE);
    let (mut documents, mut states) = (Documents::default(), States::new(searcher));
    for doc_id in docs.filter(|doc| !segment.is_deleted(*doc)) {
        match states.at(DocAddress { doc_id, ..start }) {
            Ok(state) => documents.messages.push(state),
            Err(_) => documents.unreadable.push(None),
        }
    }
    documents
}
