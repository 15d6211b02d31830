//! The records in which macOS's kernel describes a process. They are bytes, so any system can test
//! their reading.

/// The first of the strings that the kernel puts after the variables. A program wipes some of them
/// as it starts, so any of these may be the first that is left.
const KERNELS_OWN: [&str; 5] = [
    "pfz=",
    "stack_guard=",
    "malloc_entropy=",
    "ptr_munge=",
    "main_stack=",
];

/// What a process was started with, from `KERN_PROCARGS2`.
#[derive(Debug, PartialEq)]
pub struct ArgumentBlock {
    pub arguments: Vec<String>,
    /// None are shown for Apple's own programs.
    pub variables: Vec<String>,
}

impl ArgumentBlock {
    /// The block holds the number of arguments, the program's path, padding, and then the strings.
    /// An argument may be empty, so only that number tells where the variables begin.
    pub fn parse(block: &[u8]) -> Option<Self> {
        let (count, rest) = block.split_first_chunk()?;
        let count = usize::try_from(i32::from_le_bytes(*count)).ok()?;
        let text = String::from_utf8_lossy(rest);
        let (_path, padded) = text.split_once('\0')?;
        let mut strings = padded
            .trim_start_matches('\0')
            .split_terminator('\0')
            .map(str::to_owned);
        let arguments: Vec<_> = strings.by_ref().take(count).collect();
        // Padding follows the variables only if they do not end on a multiple of eight bytes.
        let is_variable = |string: &String| {
            !string.is_empty() && !KERNELS_OWN.iter().any(|name| string.starts_with(name))
        };
        (arguments.len() == count).then(|| Self {
            arguments,
            variables: strings.take_while(is_variable).collect(),
        })
    }
}

/// What we use of a `kinfo_proc`, from `KERN_PROC_PID`. The `libc` crate does not declare it.
#[derive(Debug, PartialEq)]
pub struct Info {
    /// In microseconds since 1970.
    pub started: u64,
    pub parent: u32,
    pub group: u32,
    pub terminal: Option<u32>,
    pub in_foreground: bool,
}

impl Info {
    /// The size and the offsets are the same on Intel and on Apple silicon.
    pub const BYTES: usize = 648;
    const START_SECONDS: usize = 0;
    const START_MICROSECONDS: usize = 8;
    const STATE: usize = 36;
    const PARENT: usize = 560;
    const GROUP: usize = 564;
    const TERMINAL: usize = 572;
    const FOREGROUND_GROUP: usize = 576;

    const STOPPED: u8 = 4;
    const ZOMBIE: u8 = 5;
    const NO_DEVICE: u32 = u32::MAX;

    /// Nothing for a zombie, or for the empty answer that an unused pid gets.
    pub fn parse(record: &[u8]) -> Option<Self> {
        if record.len() != Self::BYTES || record[Self::STATE] == Self::ZOMBIE {
            return None;
        }
        let word = |at: usize| record[at..].first_chunk().copied().map(u32::from_le_bytes);
        let seconds = u64::from_le_bytes(*record[Self::START_SECONDS..].first_chunk()?);
        let group = word(Self::GROUP)?;
        Some(Self {
            started: seconds.checked_mul(1_000_000)? + u64::from(word(Self::START_MICROSECONDS)?),
            parent: word(Self::PARENT)?,
            group,
            terminal: word(Self::TERMINAL).filter(|&device| device != Self::NO_DEVICE),
            in_foreground: word(Self::FOREGROUND_GROUP)? == group
                && record[Self::STATE] != Self::STOPPED,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As they are once the program has started and wiped the first few.
    const WIPED: &str = "\0\0\0\0\0\0\0\0\0\0\0\0ptr_munge=\0\0\0main_stack=\0th_port=0x103\0";
    const FRESH: &str = "pfz=0xfff5fc000\0stack_guard=0x1f\0executable_file=0x1a,0x2b\0";

    /// Lays a block out as `execve` does, with the path and the variables padded to eight bytes.
    fn block(arguments: &[&str], variables: &[&str], kernels_own: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        for part in [
            &["/opt/homebrew/bin/claude"],
            &*[arguments, variables].concat(),
        ] {
            bytes.extend(part.iter().flat_map(|string| string.bytes().chain([0])));
            bytes.resize(bytes.len().next_multiple_of(8), 0);
        }
        let count = i32::try_from(arguments.len()).unwrap().to_le_bytes();
        [&count, &*bytes, kernels_own.as_bytes()].concat()
    }

    #[test]
    fn empty_arguments_keep_their_places_and_no_variable_becomes_one() {
        for arguments in [
            &[
                "claude",
                "--append-system-prompt",
                "",
                "--disallowedTools",
                "Bash",
            ][..],
            &["claude", "--tools", ""],
            &["claude", "", "", "é"],
        ] {
            let variables = ["ANTHROPIC_API_KEY=made-up", "EMPTY="];
            let read = ArgumentBlock::parse(&block(arguments, &variables, WIPED)).unwrap();
            assert_eq!(read.arguments, arguments);
            assert_eq!(read.variables, variables);
        }
    }

    #[test]
    fn the_kernels_strings_are_no_variables_however_much_padding_there_is() {
        for kernels_own in [WIPED, FRESH, WIPED.trim_start_matches('\0')] {
            for length in 0..8 {
                let variable = format!("A={}", "x".repeat(length));
                let read = ArgumentBlock::parse(&block(&["claude"], &[&variable], kernels_own));
                assert_eq!(read.unwrap().variables, [variable]);
            }
        }
    }

    #[test]
    fn a_block_may_end_after_its_arguments_but_not_before() {
        let apples = b"\x02\0\0\0/bin/sleep\0\0\0\0\0\0sleep\0\0";
        let read = ArgumentBlock::parse(apples).unwrap();
        assert_eq!(read.arguments, ["sleep", ""]);
        assert!(read.variables.is_empty());
        for length in 0..apples.len() {
            assert_eq!(ArgumentBlock::parse(&apples[..length]), None, "{length}");
        }
    }

    #[test]
    fn a_record_tells_of_a_live_process_only() {
        let mut record = [0xaa; 648];
        record[..8].copy_from_slice(&1_798_199_240_u64.to_le_bytes());
        for (at, word) in [
            (8, 58_u32),
            (560, 1),
            (564, 77),
            (572, 0x1000_0003),
            (576, 77),
        ] {
            record[at..at + 4].copy_from_slice(&word.to_le_bytes());
        }
        let mut in_state = |state| {
            record[36] = state;
            Info::parse(&record)
        };
        let running = Info {
            started: 1_798_199_240_000_058,
            parent: 1,
            group: 77,
            terminal: Some(0x1000_0003),
            in_foreground: true,
        };
        assert_eq!(in_state(2), Some(running));
        assert!(!in_state(4).unwrap().in_foreground);
        assert_eq!(in_state(5), None);
        assert_eq!(Info::parse(&[]), None);
    }
}
