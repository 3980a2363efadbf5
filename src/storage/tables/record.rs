//! Fixed-width rkyv records whose bytes sort as they do.
//!
//! rkyv's byte order, alignment and pointer width are cargo features, which an embedder may set for
//! the whole build. So every field is archived as a big-endian byte array, which none of them touch.
//! Any bytes of the right length are then an archived record, and to read one is a cast.
//!
//! A time is microseconds since 1970 with the sign bit flipped, and the least and the greatest are open ends. A
//! [`Reverse`] has all its bits flipped.

use std::cmp::Reverse;

use rkyv::rancor::{Failure, Fallible, Source};
use rkyv::with::{ArchiveWith, DeserializeWith, SerializeWith};
use rkyv::{Archive, Place};

use crate::Result;
use crate::model::{CommitId, EventType, Label, NodeId, Time};

/// A row of a [`Table`](super::Table). Declare one with [`record!`].
pub(crate) trait Record: Copy + Ord + std::fmt::Debug + Send + Sync + 'static {
    /// The least record, all zeros when stored. `Record { a, ..Record::MIN }` starts a scan of `a`.
    const MIN: Self;
    const WIDTH: usize;
    /// How many numbers of 64 bits its fields take: one each, or for 128 bits two, the high one first. Those sort as the
    /// record does.
    const WORDS: usize;

    fn write(&self, bytes: &mut Vec<u8>);
    fn read(bytes: &[u8]) -> Option<Self>;
    fn to_words(&self, words: &mut [u64]);
    fn from_words(words: &[u64]) -> Option<Self>;
}

/// A value that can be a field of a record.
pub(crate) trait Field: Copy {
    type Bytes: Archive<Archived = Self::Bytes, Resolver = Self::Units> + rkyv::Portable + Copy;
    type Units;
    const UNITS: Self::Units;
    const LEAST: Self;
    const WORDS: usize = size_of::<Self::Bytes>().div_ceil(8);

    fn to_bytes(self) -> Self::Bytes;
    fn from_bytes(bytes: Self::Bytes) -> Option<Self>;
    fn to_bits(self) -> u128;
    fn from_bits(bits: u128) -> Option<Self>;

    /// Writes it at `at`, and moves that on.
    #[inline]
    fn put(self, words: &mut [u64], at: &mut usize) {
        for word in (0..Self::WORDS).rev() {
            words[*at] = (self.to_bits() >> (64 * word)) as u64;
            *at += 1;
        }
    }

    #[inline]
    fn take(words: &[u64], at: &mut usize) -> Option<Self> {
        *at += Self::WORDS;
        Self::from_bits(
            words[*at - Self::WORDS..*at].iter().fold(0, |bits, &word| bits << 64 | u128::from(word)),
        )
    }
}

/// Archives a [`Field`] as its bytes.
pub(crate) struct AsBytes;

impl<F: Field> ArchiveWith<F> for AsBytes {
    type Archived = F::Bytes;
    type Resolver = ();

    #[inline]
    fn resolve_with(field: &F, (): (), out: Place<F::Bytes>) {
        field.to_bytes().resolve(F::UNITS, out);
    }
}

impl<F: Field, S: Fallible + ?Sized> SerializeWith<F, S> for AsBytes {
    fn serialize_with(_: &F, _: &mut S) -> Result<(), S::Error> {
        Ok(())
    }
}

impl<F: Field, D: Fallible<Error = Failure> + ?Sized> DeserializeWith<F::Bytes, F, D> for AsBytes {
    #[inline]
    fn deserialize_with(bytes: &F::Bytes, _: &mut D) -> Result<F, Failure> {
        F::from_bytes(*bytes).ok_or_else(|| Failure::new(std::fmt::Error))
    }
}

/// Implements [`Field`] by way of an unsigned integer that sorts the same.
macro_rules! field {
    ($type:ty as $int:ty, $least:expr, $to:expr, $from:expr) => {
        impl $crate::storage::tables::Field for $type {
            type Bytes = [u8; size_of::<$int>()];
            type Units = [(); size_of::<$int>()];
            const UNITS: Self::Units = [(); size_of::<$int>()];
            const LEAST: Self = $least;

            #[inline]
            fn to_bytes(self) -> Self::Bytes {
                (self.to_bits() as $int).to_be_bytes()
            }

            #[inline]
            fn from_bytes(bytes: Self::Bytes) -> Option<Self> {
                Self::from_bits(<$int>::from_be_bytes(bytes).into())
            }

            #[inline]
            fn to_bits(self) -> u128 {
                let to: fn(Self) -> $int = $to;
                to(self).into()
            }

            #[inline]
            fn from_bits(bits: u128) -> Option<Self> {
                let from: fn($int) -> Option<Self> = $from;
                from(bits.try_into().ok()?)
            }
        }
    };
}

/// Declares an enum that is stored as one byte: the position of its variant.
macro_rules! byte_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum $name { $($(#[$variant_doc])* $variant,)+ }

        impl $name {
            const ALL: &[Self] = &[$(Self::$variant,)+];
        }

        $crate::storage::tables::field!($name as u8, Self::ALL[0], |it| it as u8, |byte| Self::ALL.get(usize::from(byte)).copied());
    };
}

/// Declares a [`Record`]. Records sort by their fields, in order.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[rkyv(derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable))]
        pub(crate) struct $name {
            $($(#[$field_doc])* #[rkyv(with = $crate::storage::tables::AsBytes)] pub $field: $type,)+
        }

        impl $crate::storage::Record for $name {
            const MIN: Self = Self { $($field: <$type as $crate::storage::tables::Field>::LEAST,)+ };
            const WIDTH: usize = size_of::<rkyv::Archived<Self>>();
            const WORDS: usize = 0 $(+ <$type as $crate::storage::tables::Field>::WORDS)+;

            #[inline]
            fn write(&self, bytes: &mut Vec<u8>) {
                let Ok(_) = rkyv::api::serialize_using::<_, rkyv::rancor::Infallible>(self, bytes);
            }

            #[inline]
            fn read(bytes: &[u8]) -> Option<Self> {
                let archived: &rkyv::Archived<Self> = bytemuck::try_from_bytes(bytes).ok()?;
                rkyv::api::low::deserialize::<Self, rkyv::rancor::Failure>(archived).ok()
            }

            #[inline]
            fn to_words(&self, words: &mut [u64]) {
                let mut at = 0;
                $($crate::storage::tables::Field::put(self.$field, words, &mut at);)+
            }

            #[inline]
            fn from_words(words: &[u64]) -> Option<Self> {
                let mut at = 0;
                Some(Self { $($field: $crate::storage::tables::Field::take(words, &mut at)?,)+ })
            }
        }
    };
}

pub(crate) use byte_enum;
pub(crate) use field;
pub(crate) use record;

const SIGN: u64 = 1 << 63;

fn time_bits(time: Time) -> u64 {
    time.as_micros() as u64 ^ SIGN
}

fn bits_time(bits: u64) -> Time {
    Time::from_raw((bits ^ SIGN) as i64)
}

field!(u32 as u32, 0, |it| it, Some);
field!(u64 as u64, 0, |it| it, Some);
field!(u128 as u128, 0, |it| it, Some);
field!(bool as u8, false, u8::from, |byte| (byte < 2).then_some(byte == 1));
field!(Label as u8, Self::DIRECT, |it| it.0, |byte| (byte < 4).then_some(Self(byte)));
field!(EventType as u8, Self::Other, |it| it as u8, |byte| Self::ALL.get(usize::from(byte)).copied());
field!(NodeId as u32, Self(0), |it| it.0, |bits| Some(Self(bits)));
field!(CommitId as u64, Self(0), |it| it.0, |bits| Some(Self(bits)));
field!(Reverse<CommitId> as u64, Self(CommitId(u64::MAX)), |it| !it.0.0, |bits| Some(Self(CommitId(!bits))));
field!(Time as u64, Self::MIN, time_bits, |bits| Some(bits_time(bits)));
field!(Reverse<Time> as u64, Self(Time::MAX), |it| !time_bits(it.0), |bits| Some(Self(bits_time(!bits))));
