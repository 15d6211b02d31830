//! What a heading, or the first words of a todo, say of the work under them.
//!
//! Invariant: the title of a named phase describes its work, so its words never set that work aside.
//! Only a mark does: a word in brackets or after a dash, or a title that is nothing but the mark.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::pattern;

macro_rules! patterns {
    ($($name:ident = $source:expr;)*) => {$(
        static $name: LazyLock<Regex> = LazyLock::new(|| pattern(concat!("(?x)", $source)));
    )*};
}

// Each is matched against a title in lower case, less the number and symbols that it begins with.
patterns! {
    NUMBERING = r"^[\W_]* (\d+(\.\d+)*[.):]?\s+)? [\W_]*";
    NAMED = r"^(?<id>
          (phase|step|task|stage|milestone|sprint|iteration|wave|(user\ )?story
            |fase|etapa|étape|paso|schritt|tarea|tâche|aufgabe|этап|шаг|задача|阶段|步骤|任务|フェーズ|ステップ|タスク)
          ([\s\#-]* \d+[a-z]?([.-]\d+)* | [一二三四五六七八九十]
            | [\s\#-]+ ([a-z]{1,3}-?\d+([.-]\d+)* | [a-z] | [ivx]+ | zero|one|two|three|four|five|six|seven|eight|nine|ten)) \b
        | (first|second|third|fourth|fifth|final|last)\ (phase|step|task)\b
        | (t|us)-?\d+(\.\d+)*\b
      ) | ^(phase|step|task) (:|\ [-–—]\ )\s*\S";
    SERIES = r"^[\W_]* (?<word>\p{L}*) \s* (?<number>\d+) (\.\d+)* ([.):：\s]|$)";
    REMARK = r"[(\[] ([^()\[\]]+) [)\]] | \ [-–—]\ ([^()\[\]]+)$";
    MARK = r"^\W*(
          (?<nobody> roll[\ -]?back(\ (plan|procedure|strategy|steps))? | future(\ (work|enhancements|improvements))?
            | (for\ )?later | some\ ?day | deferred | postponed | parked | on\ hold | post[\ -]?(mvp|v1) | not\ now
            | cancell?ed | dropped | skipped )
        | (?<outside> out[\ -]of[\ -]scope | not\ in\ scope | won.?t\ do | (do\ not|don.?t)\ (do|implement|build|start)(\ (yet|now|this))? )
        | (?<person> manual\ (verification|testing|tests?|checks?|qa|step|only) | manually | by\ hand | (?<noun> manual | human | person) )
        | (?<optional> optional | stretch(\ goals?)? | nice[\ -]to[\ -]have )
        | (?<done> done | completed? | finished | shipped | merged )
      ) (\W*$ | \s*[,:;–—\d\#] | \ -\  | \ (to|until|for|on|in|at|by|if)\b)";
    IF_REQUESTED = r"\bif\ .*\brequested\b";
    ROLLBACK = r"\b(roll(ing)?[\ -]?back|back[\ -]?out)\b
        | ^(how\ to\ |to\ )?(revert(ing)?|undo(ing)?)(\ (plan|steps|strategy|procedure|it|this))?\W*$
        | ^(if|when)\ .*\b(wrong|fails?|breaks?)\b | ^in\ case\ of | ^(contingency|fallback\ plan)";
    BUILDS_ROLLBACK = r"^(add|implement|build|support|write|test|fix|create|handle)\b
        | roll[\ -]?back\ (support|command|feature|logic|api|button|endpoint|tests?|handling|mechanism|ui)\b";
    LATER = r"^(future(\W*$|\ \(|:|\ (work|enhance|improve|consider|idea|feature|plan|extension|phase|direction|task|iteration|optimi|step|scope))
        | (for\ |maybe\ |do\ )?later\b | some\ ?day | icebox | deferred(\W*$|\ (work|items|tasks|to|for|until|features)|\ ?[(/])
        | postponed | parked | parking\ lot | on\ hold | backlog\W*$ | follow[\ -]?ups?(\W*$|\ (work|items|tasks|ideas)|\ \()
        | post[\ -]?(mvp|v1) | (potential|possible)\ (future|follow) | not\ now | cancell?ed\W*$ | (status\ )?legend\W*$)
        | [(\[](future|later|deferred|postponed|on\ hold|post[\ -]?mvp|cancell?ed|dropped|skipped)\b[^)\]]*[)\]]\W*$
        | \ [-–—]\ (deferred|postponed|cancell?ed|skipped)\W*$";
    OUT_OF_SCOPE = r"out[\ -]of[\ -]scope | ^non[\ -]?goals? | ^not\ (in|part\ of|included|doing|planned|covered)\b
        | ^(won.?t|will\ not)\ (do|fix|have) | ^what\ .*\b(not|n.t)\ (doing|do|chang|includ|cover|build|in\ scope)
        | ^(explicitly\ )?excluded\W*$ | ^exclusions\W*$
        | \b(do\ not|don.?t)\ (do|implement|build|start)(\ (yet|now|this))?\W*$";
    IN_SCOPE_TOO = r"\bscope\b.*\bscope\b | ^goals";
    FOR_PERSON = r"^manual(ly)?(\W*$|\ ?[/&(]|\ (\w+\ )?(verif|test|check|qa|step|review|validat|smoke|accept|action|task|sign))
        | \bby\ hand\b | ^(for\ (a\ |the\ )?(person|human|me|you)s?\W*$) | ^post[\ -]?completion
        | ^human\ (verif|review|check|task|step|action|test|sign) | ^user\ acceptance\ test | ^sign[\ -]?offs?\W*$
        | [(\[](manual(ly)?|human|person)(\ \w+)?[)\]]";
    TODO_FOR_PERSON = r"^manual(ly)?(:|\ (\w+\ )?(verif|test|check|qa|review|validat|smoke|confirm))
        | [(\[](manual(ly)?|human|by\ hand)(\ (step|test|check|verification|only))?[)\]] | ^human:";
    OPTIONAL = r"^optional(\W*$|\ ?[:)\]/]|\ [-–—(]|\ (task|step|extra|enhance|improve|feature|work|polish|item|test))
        | [(\[](optional|stretch|nice\ to\ have)(\ ?[)\],:;]|\ [-–—]|\ goal) | ^nice[\ -]to[\ -]have | ^stretch(\ goals?)?\W*$ | ^bonus\W*$";
    TICKED = r"^\W*[✅✔✓☑] | \d\W*[✅✔✓☑] | [✅✔✓☑]\W*($|\(|(done|completed?|finished|shipped|merged)\b)";
    DONE_IN_CAPITALS = r"[\d:|*]\s*(DONE|COMPLETED?)\W*$ | ^\W*(DONE|COMPLETED)\b | ^~~.*~~\W*$";
    DONE_SECTION = r"^(already\ )?(done|completed|finished)(\ (work|tasks|phases|steps|items))?\W*$";
    DONE_STATUS = r"(?i)^[\W_]*status[\W_]*(done|completed?|finished)\b";
    CLOSING = r"\b(verification|acceptance|validation|success\ (criteria|metrics)|definition\ of\ done|done\ when
            |(exit|completion)\ criteria|checklist|test\ plan)\b
        | ^(testing|progress|status|goals?|objectives?|requirements|deliverables|how\ to\ (test|verify))\b";
    BEFORE_THE_WORK = r"^(pre|before)";
    PREPARATION = r"^(prerequisites?|preconditions?|preparations?|pre-?(work|flight|implementation)|before\ (you|we|starting)|set[\ -]?up)\b";
    PART = r"^(tasks?|sub-?tasks|todos?|steps|work|implementation|tests?|action\ items)\W*$";
    REFERENCE = r"^(context|background|overview|summary|introduction|motivation|why|problem|current|notes?|remarks
            |references?|risks?|timeline|estimat|dependenc|execution\ order|open\ questions|appendix|examples?|parallel
            |root\ cause|decisions?|key\ decisions|assumptions|constraints|rules|scope|purpose|tl;?dr)";
    PROSE = r"^(approach|solution|(the\ |proposed\ |recommended\ )(fix|change|solution|approach|design)|changes|design\W*$
            |architecture|(critical\ |key\ |affected\ |relevant\ )?files\b|what\b|how\b|plan\W*$|implementation\ (plan|details|steps)
            |edge\ cases|alternatives|trade-?offs|(verification|goals?|objectives?|requirements|test\ plan|testing\ strategy|success\ criteria|acceptance\ criteria)\W*$)";
}

/// Whom a section or a todo is for. Under several headings, the last in this order counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    #[default]
    Session,
    Optional,
    Person,
    /// No work, but the session should know of it.
    OutOfScope,
    /// For later, or for when things go wrong. The session is not shown it.
    Nobody,
}

/// A heading of a plan, and what its words say of the section under it.
#[derive(Debug, Default)]
pub struct Heading {
    pub title: String,
    /// `phase 2`, for a heading that names one. It is empty if that has no number.
    pub names: Option<String>,
    /// The word before its number, in any language, and that number: `etappe` and 2. A bare number
    /// has an empty word.
    pub series: Option<(String, u32)>,
    pub audience: Audience,
    pub is_marked_done: bool,
    words: String,
}

fn words(title: &str) -> String {
    NUMBERING.replace(&title.to_lowercase(), "").into()
}

impl Heading {
    /// `typed` is the title with its Markdown.
    pub fn new(title: String, typed: &str) -> Self {
        let words = words(&title);
        let names = names(&words);
        let subject = words.strip_prefix(names.as_deref().unwrap_or_default());
        let subject = NUMBERING.replace(subject.unwrap_or(&words), "");
        let lower = title.to_lowercase();
        let marks = marks(&subject, &lower);
        let is_marked_done = marks.contains(&Mark::Done);
        Self {
            audience: match names {
                Some(_) => marks.iter().map(Mark::audience).max().unwrap_or_default(),
                None => audience(&words),
            },
            is_marked_done: is_marked_done
                || TICKED.is_match(&lower)
                || DONE_IN_CAPITALS.is_match(typed)
                || DONE_SECTION.is_match(&words),
            series: series(&lower),
            title,
            names,
            words,
        }
    }

    /// Whether it holds criteria for the finished work, which cannot be met before that work.
    pub fn is_closing(&self) -> bool {
        self.names.is_none()
            && CLOSING.is_match(&self.words)
            && !BEFORE_THE_WORK.is_match(&self.words)
    }

    /// It is one side of the work that the heading above it describes.
    pub fn is_part(&self) -> bool {
        self.is_closing() || PART.is_match(&self.words)
    }

    /// Its boxes are known to be work, although it has no number.
    pub fn is_known_work(&self) -> bool {
        self.is_part() || PREPARATION.is_match(&self.words)
    }

    /// It talks about the work, so a phase that is named under it is only mentioned.
    pub fn is_reference(&self) -> bool {
        self.names.is_none() && REFERENCE.is_match(&self.words) || self.is_closing()
    }

    /// It belongs in an essay on one change, and would make no sense as an instruction.
    pub fn is_prose(&self) -> bool {
        REFERENCE.is_match(&self.words) || PROSE.is_match(&self.words)
    }
}

fn names(words: &str) -> Option<String> {
    let id = NAMED.captures(words)?.name("id");
    Some(id.map_or("", |id| id.as_str()).into())
}

/// The phase that a line begins by naming.
pub fn phase_named_in(text: &str) -> Option<String> {
    names(&words(text)).filter(|id| !id.is_empty())
}

fn series(title: &str) -> Option<(String, u32)> {
    let parts = SERIES.captures(title)?;
    Some((parts["word"].into(), parts["number"].parse().ok()?))
}

/// What a heading says outright of its section.
#[derive(PartialEq)]
enum Mark {
    For(Audience),
    Done,
}

impl Mark {
    fn audience(&self) -> Audience {
        match self {
            Self::For(audience) => *audience,
            Self::Done => Audience::Session,
        }
    }

    /// It may go on with a reason or a date, as in "deferred to v2", unless it must stand `alone`.
    fn read(text: &str, alone: bool) -> Option<Self> {
        let parts = MARK.captures(text)?;
        // A title such as "Manual" or "Person" may as well name what is to be built.
        let says_more = parts.get(0)?.end() < text.len() || parts.name("noun").is_some();
        if alone && says_more || IF_REQUESTED.is_match(text) {
            return None;
        }
        let audiences = [
            ("nobody", Audience::Nobody),
            ("outside", Audience::OutOfScope),
            ("person", Audience::Person),
            ("optional", Audience::Optional),
        ];
        let found = audiences
            .iter()
            .find(|(name, _)| parts.name(name).is_some());
        Some(found.map_or(Self::Done, |(_, audience)| Self::For(*audience)))
    }
}

/// `subject` is the title less the phase that it names.
fn marks(subject: &str, title: &str) -> Vec<Mark> {
    let bare = REMARK.replace_all(subject, "");
    let remarks = REMARK.captures_iter(title);
    let remarks = remarks.filter_map(|parts| parts.get(1).or(parts.get(2)));
    remarks
        .filter_map(|remark| Mark::read(remark.as_str(), false))
        .chain(Mark::read(bare.trim(), true))
        .collect()
}

/// For a heading that names no phase.
fn audience(words: &str) -> Audience {
    if ROLLBACK.is_match(words) && !BUILDS_ROLLBACK.is_match(words) || LATER.is_match(words) {
        Audience::Nobody
    } else if OUT_OF_SCOPE.is_match(words) && !IN_SCOPE_TOO.is_match(words) {
        Audience::OutOfScope
    } else if FOR_PERSON.is_match(words) {
        Audience::Person
    // spec-kit's "(OPTIONAL - only if tests requested)" stands over tasks that were requested.
    } else if OPTIONAL.is_match(words) && !IF_REQUESTED.is_match(words) {
        Audience::Optional
    } else {
        Audience::Session
    }
}

pub fn audience_of_todo(text: &str) -> Audience {
    static LABELS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^((t|step |task )\d[\d.]*\w?\W+)?((p|us\d+)\]\s*\[?)*"));
    let whole = text.to_lowercase();
    let words = words(text);
    let words = LABELS.replace(&words, "");
    // Further on, "(optional)" more often describes a field or a flag.
    let is_optional = OPTIONAL
        .find(&words)
        .is_some_and(|found| found.start() == 0)
        && !words.starts_with("optional t")
        || whole.trim_end_matches('.').ends_with("(optional)") && !whole.contains(',');
    if TODO_FOR_PERSON.is_match(&words) || TODO_FOR_PERSON.is_match(&whole) {
        Audience::Person
    } else if is_optional {
        Audience::Optional
    } else {
        Audience::Session
    }
}

/// Whether a line such as `**Status:** complete` says that its section is done.
pub fn says_done(line: &str) -> bool {
    DONE_STATUS.is_match(line)
}
