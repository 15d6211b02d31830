//! No stored type changes shape unnoticed, and every shape that was released still reads.

use std::{env, fs};

use serde_json::{Map, Value, json};
use serde_reflection::json_converter::{EmptyEnvironment, SerializationContext};
use serde_reflection::{
    ContainerFormat, Format, Named, Registry, Samples, Tracer, TracerConfig, VariantFormat,
};

use crate::journal::codec::{self, Envelope, Frame};
use crate::journal::format1;
use crate::journal::version::VERSION;
use crate::model::judge::budget;
use crate::model::project::{looping, notice};
use crate::model::proof::CheckOutcome;
use crate::model::*;

const SHAPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/shapes");
/// Text that is also a time, since a shape does not tell the two apart.
const TEXT: &str = "2026-03-01T08:00:00Z";

fn current_shapes() -> Registry {
    let config = TracerConfig::default()
        .default_borrowed_str_value(TEXT)
        .default_string_value("{}".into())
        .default_u32_value(1);
    let mut tracer = Tracer::new(config);
    let samples = Samples::new();
    macro_rules! trace {
        ($($stored:ty),*) => { $(tracer.trace_type::<$stored>(&samples).unwrap();)* };
    }
    trace!(
        Cause,
        Channel, CheckOutcome, Ending, Exit, FailureKind, Goal, LeadKind
    );
    trace!(
        Purpose,
        Release,
        Route,
        Severity,
        Status,
        Choice,
        notice::NoticeKind
    );
    trace!(judge::Action, judge::Impact, judge::Method, judge::NoJudge);
    trace!(AgentKind, CheckStatus, checkpoints::CheckpointEvent);
    trace!(queue::Flaw, queue::Limit, queue::Standing);
    trace!(queue::QueueEvent, queue::TaskEvent);
    trace!(
        OwnWork,
        plan::Role,
        plan::Mark,
        plan::Author,
        plan::PlanEvent
    );
    trace!(
        proof::FindingLevel,
        proof::FindingKind,
        proof::Verdict,
        proof::AuditEvent
    );
    trace!(budget::Alert, budget::BudgetEvent, budget::Period);
    trace!(shipping::Ci, shipping::Feedback, shipping::ShippingEvent);
    trace!(
        looping::LoopEvent,
        looping::IterationVerdict,
        Event,
        Envelope
    );
    let shapes = tracer.registry();
    shapes.expect("every stored enum is named in a `trace!` above")
}

fn file_of(version: u8) -> String {
    format!("{SHAPES}/format{version}.json")
}

fn shapes_of(version: u8) -> Registry {
    match version {
        1 => format1::SHAPES.with(Registry::clone),
        _ => serde_json::from_slice(&fs::read(file_of(version)).unwrap()).unwrap(),
    }
}

/// Values of a shape that between them hold every variant, and each option both ways.
fn examples(format: &Format, shapes: &Registry) -> Vec<Value> {
    match format {
        Format::TypeName(name) => match &shapes[name] {
            ContainerFormat::NewTypeStruct(inner) => examples(inner, shapes),
            ContainerFormat::Struct(fields) => objects(fields, shapes),
            ContainerFormat::Enum(variants) => {
                let each = variants.values().map(|one| variant_examples(one, shapes));
                each.flatten().collect()
            }
            other => panic!("no example of {other:?}"),
        },
        Format::Option(inner) => [examples(inner, shapes), vec![Value::Null]].concat(),
        Format::Seq(inner) => vec![examples(inner, shapes).into()],
        Format::Map { value, .. } => vec![json!({ TEXT: examples(value, shapes)[0] })],
        Format::Str => vec![TEXT.into()],
        Format::Bool => vec![true.into(), false.into()],
        Format::U32 => vec![u32::MAX.into()],
        Format::U64 => vec![u64::MAX.into()],
        Format::F64 => vec![0.1.into()],
        other => panic!("no example of {other:?}"),
    }
}

fn variant_examples(variant: &Named<VariantFormat>, shapes: &Registry) -> Vec<Value> {
    let contents = match &variant.value {
        VariantFormat::Unit => return vec![variant.name.as_str().into()],
        VariantFormat::NewType(inner) => examples(inner, shapes),
        VariantFormat::Struct(fields) => objects(fields, shapes),
        other => panic!("no example of {other:?}"),
    };
    let wrap = |content| json!({ variant.name.as_str(): content });
    contents.into_iter().map(wrap).collect()
}

fn objects(fields: &[Named<Format>], shapes: &Registry) -> Vec<Value> {
    let column = |field: &Named<Format>| match field.name.as_str() {
        "config" => vec![json!(Pinned::default())],
        _ => examples(&field.value, shapes),
    };
    let columns: Vec<_> = fields.iter().map(column).collect();
    let object = |row: usize| {
        let cells = columns.iter().map(|cells| cells[row % cells.len()].clone());
        let names = fields.iter().map(|field| field.name.clone());
        possible(names.zip(cells).collect())
    };
    let rows = columns.iter().map(Vec::len).max().unwrap_or(1);
    (0..rows).map(object).collect()
}

/// A lead's shape allows more than was ever written: only a web lead has a page, and no process,
/// and only one without a process has crashed.
fn possible(mut object: Map<String, Value>) -> Value {
    if object.contains_key("configDir") {
        // The default agent is left out.
        object.remove("agent");
        let is_web = object["kind"] == "web";
        object["url"] = json!(is_web.then_some(TEXT));
        if is_web {
            object["process"] = Value::Null;
        }
        if is_web || !object["process"].is_null() {
            object.remove("crashedAt");
        }
    }
    object.into()
}

/// Whether `printed` has all that `stored` has. A field that is null or false may be left out.
fn keeps(printed: &Value, stored: &Value) -> bool {
    match stored {
        Value::Object(fields) => fields
            .iter()
            .all(|(name, field)| keeps(&printed[name], field)),
        Value::Bool(false) if printed.is_null() => true,
        _ => printed == stored,
    }
}

#[test]
fn no_stored_type_changes_shape_unnoticed() {
    let current = current_shapes();
    if env::var_os("WATCHDOG_TEST_WRITE_SHAPES").is_some() {
        let line = |(name, shape)| format!("{}:{}", json!(name), json!(shape));
        let lines: Vec<_> = current.iter().map(line).collect();
        fs::write(file_of(VERSION), format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
    }
    let stored = shapes_of(VERSION);
    let mut changed: Vec<_> = current.keys().chain(stored.keys()).collect();
    changed.retain(|name| current.get(*name) != stored.get(*name));
    assert!(
        changed.is_empty(),
        "{changed:?} changed; see {SHAPES}/README.md"
    );
}

#[test]
fn the_envelope_is_positional_so_it_is_the_same_in_every_format_that_has_one() {
    for version in 2..=VERSION {
        assert_eq!(shapes_of(version)["Envelope"], current_shapes()["Envelope"]);
    }
}

#[test]
fn every_variant_of_every_format_is_read_and_printed_whole() {
    for version in 1..=VERSION {
        for stored in examples(&Format::TypeName("Event".into()), &shapes_of(version)) {
            let event: Event = serde_json::from_value(stored.clone())
                .unwrap_or_else(|error| panic!("format {version}: {error}: {stored}"));
            assert!(keeps(&json!(event), &stored), "format {version}: {stored}");
        }
    }
}

#[test]
fn every_variant_of_format_1_is_read_from_its_frame_and_printed_as_it_was() {
    let shapes = shapes_of(1);
    for stored in examples(&Format::TypeName("Entry".into()), &shapes) {
        let positional = SerializationContext {
            value: &with_unit_variants_as_objects(&stored),
            format: &Format::TypeName("Entry".into()),
            registry: &shapes,
            environment: &EmptyEnvironment,
        };
        let bytes = bincode::serde::encode_to_vec(positional, bincode::config::standard());
        let frame = codec::enframe(1, u64::MAX, &bytes.unwrap()).unwrap();
        let entry = Frame::parse(&frame).unwrap().decode().unwrap();
        assert_eq!(json!(entry).to_string(), stored.to_string());
    }
}

/// The shapes' own encoder wants `{"Name": null}` where serde writes `"Name"`.
fn with_unit_variants_as_objects(value: &Value) -> Value {
    match value {
        Value::String(name)
            if name
                .chars()
                .all(|letter| letter.is_alphabetic() || letter == '_') =>
        {
            json!({ name: null })
        }
        Value::Array(items) => items.iter().map(with_unit_variants_as_objects).collect(),
        Value::Object(fields) => {
            let convert =
                |(name, field): (&String, _)| (name.clone(), with_unit_variants_as_objects(field));
            Value::Object(fields.iter().map(convert).collect())
        }
        other => other.clone(),
    }
}
