//! Values of any length, each stored once and kept while something refers to it.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::model::{Facet, Meaning};
use crate::storage::file::{Txn, decode, encode, pack, unpack};
use crate::storage::schema::{
    Arrivals, BLOB_IDS, BLOB_USES, BLOBS, Blob, BlobId, BlobKey, BlobUses, StoredFacet,
};
use crate::storage::tables::{Fingerprint, Record, Table, ensure};
use crate::{Error, Result};

/// A blob's stored form, in postcard and [packed](pack): enough to remove it without knowing its type.
#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    digest: [u8; 16],
    children: Vec<BlobId>,
    body: &'a [u8],
}

/// The blobs of one transaction.
pub(crate) struct Blobs {
    txn: Txn,
    last: u64,
    ids: Table<BlobKey>,
    uses: Table<BlobUses>,
    by_digest: HashMap<u128, BlobId>,
    decoded: HashMap<BlobId, Arc<dyn Any + Send + Sync>>,
    /// Changes to the counts of uses since the last flush.
    deltas: HashMap<BlobId, i64>,
    parsed: HashMap<BlobId, Facet>,
    /// The length of their JSON.
    parsed_bytes: usize,
    pub(super) united: HashMap<[Arrivals; 2], Arrivals>,
}

impl Blobs {
    /// How many blobs stay decoded.
    const KEPT: usize = 1 << 15;

    pub fn new(txn: &Txn, last: u64) -> Self {
        Self {
            txn: txn.clone(),
            last,
            ids: BLOB_IDS.open(txn),
            uses: BLOB_USES.open(txn),
            by_digest: HashMap::default(),
            decoded: HashMap::default(),
            deltas: HashMap::default(),
            parsed: HashMap::default(),
            parsed_bytes: 0,
            united: HashMap::default(),
        }
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    fn bytes(&self, id: BlobId) -> Result<Vec<u8>> {
        unpack(self.txn.get(&key(id))?.ok_or_else(|| Error::damaged("a facet or an edge set is missing"))?)
    }

    fn write(&self, id: BlobId, digest: u128, children: Vec<BlobId>, body: &[u8]) -> Result<()> {
        let envelope = Envelope { digest: digest.to_be_bytes(), children, body };
        self.txn.replace(&[], [(key(id), pack(encode(&envelope)?)?)])
    }

    pub fn get<B: Blob>(&mut self, id: BlobId) -> Result<Arc<B>> {
        if let Some(Ok(blob)) = self.decoded.get(&id).cloned().map(Arc::downcast) {
            return Ok(blob);
        }
        let blob = Arc::new(decode::<B>(decode::<Envelope<'_>>(&self.bytes(id)?)?.body)?);
        if self.decoded.len() == Self::KEPT {
            self.decoded.clear();
        }
        self.decoded.insert(id, blob.clone());
        Ok(blob)
    }

    pub fn facet(&mut self, id: BlobId) -> Result<Facet> {
        /// How many facets stay parsed.
        const KEPT: usize = 4096;
        const KEPT_BYTES: usize = 64 << 20;
        if let Some(facet) = self.parsed.get(&id) {
            return Ok(facet.clone());
        } else if self.parsed.len() == KEPT || self.parsed_bytes > KEPT_BYTES {
            self.parsed.clear();
            self.parsed_bytes = 0;
        }
        let stored = self.get::<StoredFacet>(id)?;
        self.parsed_bytes += stored.json.len();
        let meaning = Meaning::of(&stored.name, &stored.json).0;
        let facet = Facet::with_faults(&stored.name, stored.json.clone(), (meaning, Vec::new()));
        Ok(self.parsed.entry(id).or_insert(facet).clone())
    }

    /// The id of `blob`, which is stored if it is new. It lasts past a flush only if something refers to it.
    pub fn intern<B: Blob>(&mut self, blob: &B) -> Result<BlobId> {
        let (digest, body) = Self::digested(blob)?;
        self.find(digest)?.map_or_else(|| self.add(digest, blob.children(), &body), Ok)
    }

    /// The ids that `blob` has. It has several only if others have been [rewritten](Self::rewrite) to be the same.
    pub fn ids_of<B: Blob>(&mut self, blob: &B) -> Result<Vec<BlobId>> {
        self.ids_with(Self::digested(blob)?.0)
    }

    /// The same for a digest, such as that of a facet.
    pub fn ids_with(&mut self, digest: u128) -> Result<Vec<BlobId>> {
        self.ids
            .scan(BlobKey { digest, ..BlobKey::MIN }, |key| key.digest == digest)
            .map(|key| Ok(key?.id))
            .collect()
    }

    /// The digest and the body of `blob`.
    pub fn digested<B: Blob>(blob: &B) -> Result<(u128, Vec<u8>)> {
        encode(blob).map(|body| (digest::<B>(&body), body))
    }

    pub fn body(&self, id: BlobId) -> Result<Vec<u8>> {
        Ok(decode::<Envelope<'_>>(&self.bytes(id)?)?.body.into())
    }

    /// The blob with this key and body, if it is a `B`. Only its digest tells.
    pub fn as_kind<B: Blob>(key: BlobKey, body: &[u8]) -> Result<Option<B>> {
        if digest::<B>(body) == key.digest { decode(body).map(Some) } else { Ok(None) }
    }

    /// Every blob.
    pub fn keys(&mut self) -> Result<Vec<BlobKey>> {
        self.ids.all().collect()
    }

    /// Changes a blob in place, if it is a `B`.
    pub fn edit<B: Blob>(&mut self, key: BlobKey, change: impl FnOnce(&mut B)) -> Result<()> {
        let Some(mut blob) = Self::as_kind::<B>(key, &self.body(key.id)?)? else { return Ok(()) };
        change(&mut blob);
        let (digest, body) = Self::digested(&blob)?;
        if digest == key.digest { Ok(()) } else { self.rewrite(key, digest, &body) }
    }

    /// Gives a blob another body, with the same id and children. Another blob may have that body too.
    pub fn rewrite(&mut self, old: BlobKey, digest: u128, body: &[u8]) -> Result<()> {
        let children = decode::<Envelope<'_>>(&self.bytes(old.id)?)?.children;
        self.write(old.id, digest, children, body)?;
        self.by_digest.remove(&old.digest);
        self.decoded.remove(&old.id);
        self.parsed.remove(&old.id);
        self.ids.remove(&old)?;
        self.ids.insert(BlobKey { digest, ..old }).map(drop)
    }

    /// Checks that the stored blobs are those that records, which have these `uses`, and other blobs refer to.
    pub(crate) fn audit(&mut self, mut uses: BTreeMap<BlobId, u64>) -> Result<u64> {
        let mut counts = Fingerprint::default();
        let mut keys = Fingerprint::default();
        let mut total = 0;
        uses.remove(&BlobId::NONE);
        while let Some((id, count)) = uses.pop_last() {
            let bytes = self.bytes(id)?;
            let Envelope { digest, children, .. } = decode(&bytes)?;
            ensure(
                id.0 <= self.last && children.iter().all(|child| *child < id),
                "a facet or an edge set has a wrong number",
            )?;
            children.into_iter().for_each(|child| *uses.entry(child).or_default() += 1);
            counts.add(&BlobUses { id, count });
            keys.add(&BlobKey { digest: u128::from_be_bytes(digest), id });
            total += 1;
        }
        ensure(
            counts == Fingerprint::of(&mut self.uses)?,
            "the uses of facets and edge sets are miscounted",
        )?;
        ensure(keys == Fingerprint::of(&mut self.ids)?, "the index of facets and edge sets is wrong")?;
        Ok(total)
    }

    /// As `intern`, for a value whose digest is at hand, so that a known one need not be built.
    pub fn intern_with<B: Blob>(&mut self, digest: u128, build: impl FnOnce() -> B) -> Result<BlobId> {
        if let Some(id) = self.find(digest)? {
            return Ok(id);
        }
        let blob = build();
        self.add(digest, blob.children(), &encode(&blob)?)
    }

    fn find(&mut self, digest: u128) -> Result<Option<BlobId>> {
        if let Some(&id) = self.by_digest.get(&digest) {
            return Ok(Some(id));
        }
        let id =
            self.ids.first(BlobKey { digest, ..BlobKey::MIN }, |key| key.digest == digest)?.map(|key| key.id);
        self.by_digest.extend(id.map(|id| (digest, id)));
        Ok(id)
    }

    fn add(&mut self, digest: u128, children: Vec<BlobId>, body: &[u8]) -> Result<BlobId> {
        self.last += 1;
        let id = BlobId(self.last);
        children.iter().for_each(|&child| self.add_ref(child));
        self.write(id, digest, children, body)?;
        self.ids.insert(BlobKey { digest, id })?;
        self.by_digest.insert(digest, id);
        self.deltas.insert(id, 0);
        Ok(id)
    }

    /// Counts one more reference to a blob.
    pub fn add_ref(&mut self, id: BlobId) {
        if id != BlobId::NONE {
            *self.deltas.entry(id).or_default() += 1;
        }
    }

    /// Counts one less.
    pub fn drop_ref(&mut self, id: BlobId) {
        *self.deltas.entry(id).or_default() -= 1;
    }

    /// Writes the counts, and removes the blobs that nothing refers to.
    pub fn flush(&mut self) -> Result<()> {
        let mut deltas: BTreeMap<_, _> = self.deltas.drain().filter(|(id, _)| *id != BlobId::NONE).collect();
        // Digests are random, so one by one each would rewrite a chunk.
        let mut unused = Vec::new();
        // A blob is younger than its children, so going backwards meets each blob once.
        while let Some((id, delta)) = deltas.pop_last() {
            let old = self.uses.first(BlobUses { id, count: 0 }, |uses| uses.id == id)?;
            if let Some(old) = old {
                if delta == 0 {
                    continue;
                }
                self.uses.remove(&old)?;
            }
            match old.map_or(0, |old| old.count).checked_add_signed(delta) {
                Some(0) => {
                    let (key, children) = self.remove(id)?;
                    unused.push(key);
                    children.into_iter().for_each(|child| *deltas.entry(child).or_default() -= 1);
                }
                Some(count) => _ = self.uses.insert(BlobUses { id, count })?,
                None => return Err(Error::damaged("a facet or an edge set has more uses than were counted")),
            }
        }
        self.ids.remove_all(unused)?;
        self.by_digest.clear();
        self.united.clear();
        self.decoded.clear();
        self.ids.flush()?;
        self.uses.flush()
    }

    /// Removes a blob, and gives its row in `ids` and its children.
    fn remove(&mut self, id: BlobId) -> Result<(BlobKey, Vec<BlobId>)> {
        let bytes = self.bytes(id)?;
        let Envelope { digest, children, .. } = decode(&bytes)?;
        self.txn.replace(&[key(id)], [])?;
        Ok((BlobKey { digest: u128::from_be_bytes(digest), id }, children))
    }
}

fn digest<B: Blob>(body: &[u8]) -> u128 {
    XxHash3_128::oneshot_with_seed(B::KIND.into(), body)
}

fn key(id: BlobId) -> Vec<u8> {
    [&[BLOBS][..], &id.0.to_be_bytes()].concat()
}
