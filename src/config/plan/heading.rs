//! What a heading, or the first words of a todo, say of the work under them.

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
    DONE = r"[✅✔✓☑] | [(\[](done|completed?|finished|shipped|merged)\b[^)\]]*[)\]]
        | (\ [-–—]|:)\ (done|completed?|finished)\W*$";
    DONE_IN_CAPITALS = r"\b(DONE|COMPLETED?)\W*$ | ^\W*(DONE|COMPLETED)\b | ^~~.*~~\W*$";
    DONE_SECTION = r"^(already\ )?(done|completed|finished)(\ (work|tasks|phases|steps|items))?\W*$";
    DONE_STATUS = r"(?i)^[\W_]*status[\W_]*(done|completed?|finished)\b";
    CLOSING = r"\b(verification|acceptance|validation|success\ (criteria|metrics)|definition\ of\ done|done\ when
            |(exit|completion)\ criteria|checklist|test\ plan)\b
        | ^(testing|progress|status|goals?|objectives?|requirements|deliverables|how\ to\ (test|verify))\b";
    BEFORE_THE_WORK = r"^(pre|before)";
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
        Self {
            audience: audience(&subject, &words, names.is_some()),
            is_marked_done: DONE.is_match(&title.to_lowercase())
                || DONE_IN_CAPITALS.is_match(typed)
                || DONE_SECTION.is_match(&words),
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

fn audience(subject: &str, whole: &str, is_named: bool) -> Audience {
    // "Phase 3: Test the rollback" is work, and "Phase 3: Rollback (if needed)" is not.
    let rolls_back = ROLLBACK.find(subject).is_some_and(|found| {
        let rest = subject[found.end()..].trim_start();
        let stands_alone = !rest.starts_with(char::is_alphabetic)
            || ["plan", "procedure", "strategy", "steps", "if "]
                .iter()
                .any(|word| rest.starts_with(word));
        !BUILDS_ROLLBACK.is_match(subject) && (!is_named || found.start() == 0 && stands_alone)
    });
    if rolls_back || LATER.is_match(subject) || LATER.is_match(whole) {
        Audience::Nobody
    } else if OUT_OF_SCOPE.is_match(subject) && !IN_SCOPE_TOO.is_match(subject) {
        Audience::OutOfScope
    } else if FOR_PERSON.is_match(subject) {
        Audience::Person
    } else if OPTIONAL.is_match(subject) || OPTIONAL.is_match(whole) {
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
