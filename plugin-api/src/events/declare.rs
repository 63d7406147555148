//! Turns the one declaration of each hook into its spec, its event type and its payload.

/// In the declaration, `[label]` marks a field that observers see even of a stopped action, and
/// `=> setter` marks one that editors may change.
macro_rules! hooks {
    ($(
        $(#[doc = $moment:literal])+
        $name:ident: $Type:ident($($property:ident = $setting:expr),*) {$(
            $(#[doc = $doc:literal])+
            $field:ident: $kind:ident $([$label:ident])? $(=> $setter:ident)?,
        )*}
    )*) => {
        /// Every hook.
        pub const HOOKS: &[HookSpec] = &[$(HookSpec {
            name: stringify!($name),
            moment: concat!($($moment),+).trim_ascii(),
            fields: &[$(FieldSpec {
                name: stringify!($field),
                doc: concat!($($doc),+).trim_ascii(),
                kind: <$kind as Field>::KIND,
                editable: present!($($setter)?),
                label: present!($($label)?),
            }),*],
            $($property: $setting,)*
            ..PLAIN
        }),*];

        /// The position of each field, by hook.
        #[allow(non_camel_case_types)]
        pub(super) mod position {$(
            #[derive(Clone, Copy)]
            pub(in crate::events) enum $name { $($field,)* }
        )*}

        pub(crate) mod types {
            use super::*;
            $(
                typed_event! { $(#[doc = $moment])+ $Type = HookSpec::named(stringify!($name)) }

                impl $Type {$(
                    getter! { $(#[doc = $doc])+ $field: $kind = position::$name::$field }
                    setter! { $($setter)? ($field: $kind = position::$name::$field) }
                )*}
            )*
        }

        /// The data of each event, for a host to fill in and fire. Editors' changes are in it
        /// afterwards. Write `..Default::default()`, since later versions may add fields.
        pub mod payload {
            use super::*;
            $(
                $(#[doc = $moment])+
                #[derive(Clone, Debug, Default, PartialEq)]
                pub struct $Type {$(
                    $(#[doc = $doc])+
                    pub $field: $kind,
                )*}

                impl Payload for $Type {
                    const INDEX: usize = HookSpec::index_of(stringify!($name)).unwrap();

                    type Fields = [Value; [$(stringify!($field)),*].len()];

                    #[inline]
                    fn lend(&mut self) -> Self::Fields {
                        [$(self.$field.lend()),*]
                    }

                    #[inline]
                    fn restore(&mut self, [$($field),*]: Self::Fields) {
                        let restored = Self { $($field: Field::from_value($field)),* };
                        // `lend` left every field empty, so there is nothing to drop.
                        std::mem::forget(std::mem::replace(self, restored));
                    }
                }
            )*
        }
    };
}

macro_rules! present {
    () => {
        false
    };
    ($token:ident) => {
        true
    };
}

macro_rules! getter {
    ($(#[$doc:meta])+ $field:ident: Text = $at:expr) => {
        getter! { $(#[$doc])+ $field -> &str, $at, |value| value.as_str().unwrap_or_default() }
    };
    ($(#[$doc:meta])+ $field:ident: Map = $at:expr) => {
        getter! { $(#[$doc])+ $field -> &Map, $at, |value| value.as_object().unwrap_or(Map::empty()) }
    };
    ($(#[$doc:meta])+ $field:ident: List = $at:expr) => {
        getter! { $(#[$doc])+ $field -> &List, $at, |value| value.as_array().unwrap_or(List::empty()) }
    };
    ($(#[$doc:meta])+ $field:ident: Value = $at:expr) => {
        getter! { $(#[$doc])+ $field -> &Value, $at, |value| value }
    };
    ($(#[$doc:meta])+ $field:ident: $scalar:ident = $at:expr) => {
        getter! { $(#[$doc])+ $field -> $scalar, $at, |value| Field::from_value(value.clone()) }
    };
    ($(#[$doc:meta])+ $field:ident -> $type:ty, $at:expr, |$value:ident| $read:expr) => {
        $(#[$doc])+
        #[inline]
        pub fn $field(&self) -> $type {
            let $value = self.field($at as u32);
            $read
        }
    };
}

macro_rules! setter {
    (($($read_only:tt)*)) => {};
    ($setter:ident ($field:ident: $kind:ident = $at:expr)) => {
        #[doc = concat!("Changes [`", stringify!($field), "`](Self::", stringify!($field), ").")]
        #[inline]
        pub fn $setter(&self, $field: impl Into<$kind>) -> Outcome {
            let value: $kind = $field.into();
            Outcome::edit($at as u32, Operation::SET, Vec::new(), value.into())
        }
    };
}

pub(super) use {getter, hooks, present, setter};
