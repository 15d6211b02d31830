//! Whom we run as.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    pub fn is_root() -> bool {
        id() == 0
    }

    /// Our user, as the service manager names it.
    pub fn account() -> std::io::Result<String> {
        Ok(id().to_string())
    }

    pub fn id() -> u32 {
        rustix::process::geteuid().as_raw()
    }
}

#[cfg(windows)]
mod windows {
    use std::os::windows::io::AsRawHandle;
    use std::{io, process, ptr};

    use widestring::U16CStr;
    use windows_sys::Win32::Foundation::LocalFree;
    use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
    use windows_sys::Win32::Security::{
        GetTokenInformation, TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TOKEN_USER, TokenElevation,
        TokenUser,
    };
    use windows_sys::Win32::System::Threading::{
        OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
    };

    use crate::platform::win32::{check, open_process, own};

    /// Aligned for any token structure, with room for the longest SID behind it.
    type TokenBuffer = [u64; 16];

    /// Whether we run elevated.
    pub fn is_root() -> bool {
        let mut answer = TokenBuffer::default();
        ask_token(process::id(), TokenElevation, &mut answer[..1], 4).is_ok() && answer[0] != 0
    }

    /// Our user, as the service manager names it.
    pub fn account() -> io::Result<String> {
        sid_of(process::id())
    }

    /// The SID of the account that a process runs under.
    pub fn sid_of(pid: u32) -> io::Result<String> {
        let mut answer = TokenBuffer::default();
        ask_token(pid, TokenUser, &mut answer, size_of::<TokenBuffer>())?;
        let mut text = ptr::null_mut();
        // SAFETY: `answer` now holds a TOKEN_USER whose SID points into `answer`. On success
        // `text` is a terminated string that is ours to free.
        unsafe {
            let user = &*answer.as_ptr().cast::<TOKEN_USER>();
            check(ConvertSidToStringSidW(user.User.Sid, &mut text))?;
            let sid = U16CStr::from_ptr_str(text).to_string_lossy();
            LocalFree(text.cast());
            Ok(sid)
        }
    }

    fn ask_token(
        pid: u32,
        question: TOKEN_INFORMATION_CLASS,
        answer: &mut [u64],
        bytes: usize,
    ) -> io::Result<()> {
        let process = open_process(pid, PROCESS_QUERY_LIMITED_INFORMATION)?;
        let bytes = bytes.min(size_of_val(answer)) as u32;
        let mut token = ptr::null_mut();
        let mut written = 0;
        // SAFETY: the handles are open, and `answer` is at least `bytes` long.
        unsafe {
            check(OpenProcessToken(
                process.as_raw_handle(),
                TOKEN_QUERY,
                &mut token,
            ))?;
            let token = own(token)?;
            let answer = answer.as_mut_ptr().cast();
            check(GetTokenInformation(
                token.as_raw_handle(),
                question,
                answer,
                bytes,
                &mut written,
            ))
        }
    }
}
