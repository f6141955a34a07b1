//! Conversions between types that have the same parts.

use std::ops::Range;

/// `From`, for types of other crates too.
pub(super) trait Convert<T> {
    fn convert(self) -> T;
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Option<B> {
        self.map(A::convert)
    }
}

impl<A: Convert<B>, B, const N: usize> Convert<[B; N]> for [A; N] {
    fn convert(self) -> [B; N] {
        self.map(A::convert)
    }
}

/// Converts both ways between types with the same parts. It stops compiling if either gains one.
/// `alike!(@ Old => New { kept; added: value })` converts one way, to a type with more fields.
macro_rules! alike {
    ($($plain:ty),+) => { $(impl Convert<Self> for $plain { fn convert(self) -> Self { self } })+ };
    ($($saved:ident = $own:ident $parts:tt)+) => {
        $(alike!(@ $saved => $own $parts); alike!(@ $own => $saved $parts);)+
    };
    (@ $from:ident => $to:ident { $($field:ident),+ $(; $($added:ident: $value:expr),+)? }) => {
        impl Convert<$to> for $from {
            fn convert(self) -> $to { $to { $($field: self.$field.convert(),)+ $($($added: $value),+)? } }
        }
    };
    (@ $from:ident => $to:ident [ $($variant:ident $(($value:ident))?),+ ]) => {
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                match self { $(Self::$variant $(($value))? => $to::$variant $(($value.convert()))?),+ }
            }
        }
    };
}
pub(super) use alike;

alike!(bool, u64, usize, f32, f64, String, Range<usize>);
