//! Screens drawn here from parts, at many widths and in every layout.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::Status::{
    Error, Exited, InProgress, NeedsHuman, RateLimited, Unknown, WaitingForInput,
};

const WIDTHS: [usize; 5] = [32, 47, 60, 80, 200];
const FOOTERS: [&str; 5] = [
    "  ? for shortcuts",
    "  dev@box:~/shop (main) · ctx 37%\n  ⏵⏵ accept edits on",
    "  5h ▓▓▓▓ 100% · resets in 2h",
    "  -- INSERT --\n  \u{e0b6} Opus \u{e0b0}",
    "",
];
const BANNER: &str = "  ⎿  You've hit your 5-hour limit · resets 6pm (America/Sao_Paulo)";
const PERMISSION: &str = " Edit file\n\n Do you want to make this edit?\n ❯ 1. Yes\n   2. No";
const LIMIT_MENU: &str = "  What do you want to do?\n\n  ❯ 1. Upgrade your plan\n    2. Stop and wait for limit to reset";

fn now() -> Time {
    "2026-09-15T14:05:00Z".parse().unwrap()
}

fn reading(capture: &str) -> ScreenReading {
    read(capture, &Wordings::built_in(), now(), &Zone::UTC)
}

/// Wraps at words with a hanging indent, as Claude Code does.
fn wrap(text: &str, width: usize) -> String {
    let mut wrapped = String::new();
    for line in text.lines() {
        let hang = if line.starts_with("  ⎿") { 5 } else { 2 };
        let mut column = 0;
        for word in line.split_inclusive(' ') {
            if column + word.trim_end().chars().count() > width {
                wrapped.extend(["\n", &" ".repeat(hang)]);
                column = hang;
            }
            wrapped.push_str(word);
            column += word.chars().count();
        }
        wrapped.push('\n');
    }
    wrapped
}

fn input_boxes(typed: &str, width: usize) -> [String; 4] {
    let rule = "─".repeat(width - 2);
    let sided = |row: &str| format!("│ {row:0$} │\n", width - 4);
    let inside: String = format!("> {typed}").lines().map(sided).collect();
    [
        format!("{rule}\n❯\u{a0}{typed}\n{rule}\n"),
        format!("{rule}\n>\u{a0}{typed}\n{rule}\n"),
        format!("{rule} shop ──\n❯ {typed}\n{rule}\n"),
        format!("╭{rule}╮\n{inside}╰{rule}╯\n"),
    ]
}

fn sessions(turn: &str, typed: &str) -> Vec<String> {
    let mut screens = Vec::new();
    for width in WIDTHS {
        let above = wrap(&format!("❯ Fix the flaky upload test.\n{turn}\n"), width);
        for input in input_boxes(typed, width) {
            screens.extend(FOOTERS.map(|footer| format!("{above}\n{input}{footer}\n")));
        }
    }
    screens
}

fn dialogs(body: &str) -> Vec<String> {
    let draw = |width: usize| {
        let rule = "─".repeat(width);
        let body = wrap(body, width);
        let sided: String = body
            .lines()
            .map(|row| format!("│{row:width$}│\n"))
            .collect();
        [
            format!("● Done.\n\n{rule}\n{body}"),
            format!("● Done.\n\n{rule}\n{body}\n  enter to confirm · esc to cancel\n"),
            format!("● Done.\n\n╭{rule}╮\n{sided}╰{rule}╯\n"),
        ]
    };
    WIDTHS.into_iter().flat_map(draw).collect()
}

#[track_caller]
fn check(screens: Vec<String>, status: Status, safe: bool) {
    for screen in screens {
        let found = reading(&screen);
        assert_eq!(
            (found.status, found.safe_to_type),
            (status, safe),
            "\n{screen}"
        );
    }
}

#[test]
fn a_limit_is_found_under_whatever_follows_it() {
    for after in [
        "",
        "\n     /upgrade to increase your usage limit.",
        "\n\n∷ Usage limit reached · set to continue automatically at 6pm",
        "\n\n✻ Baked for 3m 2s\n\n  2 tasks (1 done, 1 open)\n  ✔ Parser\n  ◻ Tests",
        "\n\n● Background command \"npm test\" completed (exit code 0)",
        "\n\n❯ /status\n  ⎿  Status dialog dismissed",
        "\n\n● How is Claude doing this session? (optional)\n  1: Bad  2: Fine  3: Good",
    ] {
        for screen in sessions(&format!("{BANNER}{after}"), "") {
            let found = reading(&screen);
            let reset = "2026-09-15T21:00:00Z".parse().ok();
            assert_eq!(
                (found.status, found.resume_at),
                (RateLimited, reset),
                "\n{screen}"
            );
            assert_eq!(found.safe_to_type, !after.contains("1: Bad"), "\n{screen}");
        }
    }
}

#[test]
fn banners_are_known_by_family_and_under_any_mark() {
    for (banner, status) in [
        ("You’ve reached your Sonnet limit", RateLimited),
        ("You've hit your org's monthly usage limit", RateLimited),
        ("Opus weekly limit reached ∙ resets Oct 6, 1pm", RateLimited),
        ("Claude AI usage limit reached|1789488000", RateLimited),
        ("You're out of extra usage · resets 9pm", RateLimited),
        ("Your plan's allowance is spent · resets 9pm", RateLimited),
        ("API Error: Rate limit reached", Error),
        ("API Error (Connection error.)", Error),
        ("Request timed out", Error),
        ("Prompt is too long", Error),
        ("Not logged in · Please run /login", NeedsHuman),
        ("OAuth token revoked · Please run /login", NeedsHuman),
        ("API Error: 400 Your credit balance is too low", NeedsHuman),
        ("There's an issue with the selected model (x).", NeedsHuman),
    ] {
        for mark in ["  ⎿  ", "\n∷ ", "\n● "] {
            check(sessions(&format!("{mark}{banner}"), ""), status, true);
        }
    }
}

#[test]
fn quoted_and_stale_signs_mean_nothing() {
    for turn in [
        "\n● API error handling is in place.",
        "\n● API Error: 529 now leads to a retry.",
        "\n● You've hit your limit · resets 3pm is the banner in question.",
        "\n● Done.\n\n∷ Now using extra usage · resets 7pm",
        "\n! cat log\n  ⎿  API Error: 500",
        "\n● Usage limit reached messages are parsed now.",
        "\n● API Error: 529 is what the log says.\n\n  I added a retry.",
        &format!("\n● It looks like this:\n\n{BANNER}"),
        &format!("{BANNER}\n\n❯ go on\n\n● Done."),
        &format!("{BANNER}\n\n❯ go on\n  ⎿  Interrupted by user"),
        "  ⎿  Invalid API key · Please run /login\n\n❯ /login\n  ⎿  Login successful",
        "\n✻ Thinking…\n\n● Done.",
        "\n✻ Thinking…\nKilled\n\n ▐▛███▜▌   Claude Code v2.1.92",
        "\n● Steps:\n  * Building… (3s · esc to interrupt)\n\n✻ Worked for 3m",
        "\n❯ You've hit your limit · resets 3pm\n\n● That is a usage limit.",
    ] {
        check(sessions(turn, ""), WaitingForInput, true);
    }
}

#[test]
fn a_running_turn_is_known_by_shape() {
    for turn in [
        "\n● Thinking… (12s)",
        "\n✻ Backfilling the old rows (7m 2s · ↓ 4.8k tokens)",
        "\n* Flibbertigibbeting…",
        "\n ✻ Thinking…",
        "\n✢ Compacting conversation… (41s)\n  ⎿  Tip: Use /clear between tasks",
        "\n✶ Waiting for 2 replicas to come up… (3s)\n\n❯ and then deploy",
        "\n✻ 529 Overloaded · retrying in 4s · attempt 2/10",
        "  ⎿  API Error (Connection error.) · Retrying in 4 seconds… (attempt 2/10)",
        "\n● Bash(sleep 600)\n  ⎿  Running…",
        "\n● Both are running.\n\n✻ Waiting for 2 background agents to finish",
        &format!("{BANNER}\n\n· Musing… (2s)"),
    ] {
        check(sessions(turn, ""), InProgress, false);
    }
}

#[test]
fn no_draft_is_safe() {
    for typed in [
        "x",
        "1. Yes",
        "\n  second row",
        "\n  ",
        "Try \"npm ci\"",
        "a\n  ─────\n  ❯",
    ] {
        for screen in sessions("\n● Done.", typed) {
            let found = reading(&screen);
            assert!(found.draft.is_some() && !found.safe_to_type, "\n{screen}");
        }
    }
}

#[test]
fn a_draft_too_tall_for_its_box_is_a_draft() {
    for screen in [
        "─── ↑ 4 more ───\n  five\n  six\n────────────────",
        "────────────────\n❯ five\n  six\n─── ↓ 4 more ───",
    ] {
        assert_eq!(reading(screen).draft.unwrap(), "five six");
    }
}

#[test]
fn styling_tells_a_draft_from_a_suggestion() {
    for (typed, draft) in [
        ("\x1b[7mr\x1b[0;2mun the tests\x1b[0m", false),
        ("\x1b[2mrun the tests\x1b[22m", false),
        ("\x1b[7mr\x1b[0;38;5;240mun the tests\x1b[0m", false),
        ("\x1b[38;5;240mrun the tests\x1b[0m", true),
        ("\x1b[7mr\x1b[0mun the tests", true),
        ("\x1b[7mr\x1b[0m", true),
        ("/co\x1b[7mm\x1b[0;2mpact\x1b[0m", true),
        ("\x1b[38;2;2;2;2mrun\x1b[0m", true),
        ("\x1b[2m[Pasted text #1 +9 lines]\x1b[0m", true),
        ("Send a message to try again\x1b[7m \x1b[0m", true),
    ] {
        let found = reading(&input_boxes(typed, 80)[0]);
        assert_eq!(
            (found.draft.is_some(), found.safe_to_type),
            (draft, !draft),
            "{typed:?}"
        );
    }
}

#[test]
fn no_dialog_is_safe_and_only_one_is_the_limit_menu() {
    for body in [
        PERMISSION,
        " Make auto mode your default?\n\n ❯ Yes\n   No",
        " ☐ Limit\n\n What do you want to do?\n ❯ 1. Stop and wait for limit to reset\n   2. No",
        " What do you want to do?\n ❯ 1. Rebase\n   2. Merge",
    ] {
        check(dialogs(body), NeedsHuman, false);
    }
    check(dialogs(LIMIT_MENU), RateLimited, false);
    let menus = dialogs(LIMIT_MENU);
    assert!(menus.iter().all(|menu| reading(menu).limit_menu));
}

#[test]
fn a_dialog_gives_its_own_text_only() {
    let text = "Edit file\nDo you want to make this edit?\n❯ 1. Yes\n2. No";
    let screens = dialogs(PERMISSION);
    assert_eq!(reading(screens.last().unwrap()).dialog.unwrap(), text);
}

#[test]
fn no_shell_is_safe_whatever_it_left_standing() {
    let frames = [
        sessions("\n● Done.", ""),
        dialogs(PERMISSION),
        vec![String::new()],
    ]
    .concat();
    for prompt in [
        "$ ",
        "bash-5.2# ",
        "(venv) dev@box:~/shop$ git sta",
        "dev@box shop % ",
        "dev@box ~/shop (main)> ",
        "➜  shop git:(main) ✗ ",
        "~/shop on main\n❯ ",
        "╭─ ~/shop ─────── ✔ ─╮\n╰─❯ ",
        "PS C:\\shop> ",
        " ~/shop \u{e0b0} main \u{e0b0} ",
    ] {
        let screens = frames.iter().map(|frame| format!("{frame}{prompt}"));
        check(screens.collect(), Exited, false);
    }
}

#[test]
fn other_programs_are_unknown() {
    let screens = [
        format!("{PERMISSION}\n~\n~\n\"dialog.txt\" 5L, 80B"),
        format!("{}(END)", input_boxes("", 40)[0]),
        "Python 3.13.1\n>>> ".to_owned(),
    ];
    check(screens.into(), Unknown, false);
}

#[test]
fn meters_warn_and_stop_nothing() {
    let usage = "You've used 92% of your weekly limit";
    let context = "8% until auto-compact";
    let input = &input_boxes("", 80)[0];
    let found = reading(&format!(
        "● Done.\n{context:>80}\n{input}  ? for shortcuts    {usage}"
    ));
    assert_eq!(found.warnings, [context, usage]);
    assert!(found.safe_to_type);
}

fn fragment() -> impl Strategy<Value = String> {
    let known = [
        "\n",
        "\n  ",
        "────",
        "\n────\n",
        "╭─",
        "╮",
        "╰───╯",
        "│",
        "❯ ",
        "❯\u{a0}",
        "● ",
        "✻ ",
        "⎿ ",
        "\x1b[",
        "\x1b]",
        "38;5;",
        "2m",
        "1. ",
        "Limit reached · resets ",
        "in ",
        "999999d",
        "Feb ",
        "29",
        "12:",
        "pm",
        " (UTC+",
        ")",
        "|",
        "9999999999",
    ];
    prop_oneof![4 => prop::sample::select(known.to_vec()).prop_map(String::from), 1 => ".{0,4}"]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 1000, ..Default::default() })]

    #[test]
    fn no_text_panics_either_reader(parts in prop::collection::vec(fragment(), 0..40)) {
        let text = parts.concat();
        limit::reset_time(&format!("resets {text}"), now(), &Zone::named("Pacific/Apia").unwrap());
        for screen in [format!("{text}\n{}", input_boxes("", 40)[0]), text] {
            let found = reading(&screen);
            prop_assert!(!found.safe_to_type || (found.draft.is_none() && found.dialog.is_none()));
        }
    }

    #[test]
    fn nothing_typed_or_printed_below_the_box_is_safe(text in "[!-~][ -~]{0,30}") {
        for (empty, filled) in input_boxes("", 40).iter().zip(input_boxes(&text, 40)) {
            let below = format!("{empty}  ? for shortcuts\n{text}");
            prop_assert!(!reading(&filled).safe_to_type && !reading(&below).safe_to_type);
        }
    }
}
