//! Opening libraries that use what a program defines.
//!
//! The dynamic loader knows only symbols in ELF files. So we write a shared library with no code, whose
//! symbols are the program's addresses and whose dependencies are the libraries. Opening it links them to
//! the program and to one another, in the order of a link line.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};

use object::write::elf::{FileHeader, ProgramHeader, Sym, Writer};
use object::{Endianness, elf};

use super::c_library::{Libraries, MATHS_LIBRARY, as_for_dlopen, cannot_open, open_with};
use super::exit;
use super::pages::LARGEST_PAGE;
use crate::{Error, Result};

/// What to do with the handle of the file at a path, once all is loaded and before any constructor runs.
type Linked<'a> = (&'a Path, &'a mut dyn FnMut(usize));

thread_local! {
    static LINKED: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
}

/// Opens `libraries`, in which `exports` come before every other definition of their names. Before their
/// constructors run, `linked` gets a handle in which to look up names.
pub(crate) fn open_for_program(
    libraries: &[PathBuf],
    exports: &[(&str, usize)],
    mut linked: impl FnMut(usize),
) -> Result<()> {
    let paths: Vec<_> = libraries.iter().map(|path| as_for_dlopen(path)).collect();
    let needed = [&paths[..], &[MATHS_LIBRARY, "libc.so.6"].map(PathBuf::from)].concat();
    let ours = ("__cxa_atexit", exit::atexit_for_library as *const () as usize);
    let fail =
        |error: &dyn std::fmt::Display| Error::new(format!("cannot link the libraries: {error}"));
    let bytes = write(&needed, &[exports, &[ours]].concat()).map_err(|error| fail(&error))?;
    // SAFETY: the name ends in a zero, and a new descriptor is ours alone.
    let mut file = unsafe {
        match libc::memfd_create(c"irtool-program".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(fail(&std::io::Error::last_os_error())),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.write_all(&bytes).map_err(|error| fail(&error))?;
    // What is loaded already would come first. A preloaded library should, unless the program replaces a name.
    let replaces = || exports.iter().any(|(name, _)| Libraries::default().find(name).is_some());
    let is_preloaded = std::env::var_os("LD_PRELOAD").is_some();
    let order = if !is_preloaded || replaces() { libc::RTLD_DEEPBIND } else { 0 };
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    let mut hook: Linked = (Path::new(&path), &mut linked);
    LINKED.set((&raw mut hook).cast());
    let opened = open_with(Path::new(&path), libc::RTLD_NOW | libc::RTLD_GLOBAL | order);
    LINKED.set(std::ptr::null_mut());
    // The program's handlers must come before those that the constructors have registered.
    exit::watch_for_exit();
    opened.map(drop).map_err(|why| {
        // The loader names the file first. That may also be one that a library depends on.
        let is_meant = |path: &PathBuf| why.starts_with(&format!("{}:", path.display()));
        match paths.iter().position(is_meant) {
            Some(index) => cannot_open(&libraries[index], &why),
            None => fail(&why),
        }
    })
}

/// glibc runs the `DT_PREINIT_ARRAY` of the file that is being opened before all else.
extern "C" fn before_constructors() {
    // SAFETY: the hook is set for as long as this thread is opening that file.
    if let Some((path, linked)) = unsafe { LINKED.get().cast::<Linked>().as_mut() } {
        open_with(path, libc::RTLD_NOW | libc::RTLD_NOLOAD).into_iter().for_each(linked);
    }
}

fn write(needed: &[PathBuf], exports: &[(&str, usize)]) -> object::write::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut out = Writer::new(Endianness::Little, true, &mut bytes);
    let needed: Vec<_> = needed
        .iter()
        .map(|path| out.add_dynamic_string(path.as_os_str().as_encoded_bytes()))
        .collect();
    let names: Vec<_> =
        exports.iter().map(|(name, _)| out.add_dynamic_string(name.as_bytes())).collect();
    out.reserve_null_dynamic_symbol_index();
    exports.iter().for_each(|_| _ = out.reserve_dynamic_symbol_index());
    let count = out.dynamic_symbol_count();

    // The file is mapped whole, so an offset in it is an address too.
    out.reserve_file_header();
    out.reserve_program_headers(3);
    let hook = (before_constructors as *const () as usize).to_le_bytes();
    let tables = [
        (elf::DT_PREINIT_ARRAY, out.reserve(hook.len(), 8)),
        (elf::DT_PREINIT_ARRAYSZ, hook.len()),
        (elf::DT_HASH, out.reserve_hash(count, count)),
        (elf::DT_SYMTAB, out.reserve_dynsym()),
        (elf::DT_STRTAB, out.reserve_dynstr()),
        (elf::DT_STRSZ, out.dynstr_len()),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>()),
        (elf::DT_NULL, 0),
    ];
    let dynamic = out.reserve_dynamic(needed.len() + tables.len());
    let end = out.reserved_len();

    let e_machine = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
    let e_type = elf::ET_DYN;
    out.write_file_header(&FileHeader {
        os_abi: 0,
        abi_version: 0,
        e_type,
        e_machine,
        e_entry: 0,
        e_flags: 0,
    })?;
    out.write_align_program_headers();
    out.write_program_header(&segment(elf::PT_LOAD, 0..end, LARGEST_PAGE));
    out.write_program_header(&segment(elf::PT_DYNAMIC, dynamic..end, 8));
    // Without this one, the loader would make all stacks executable.
    out.write_program_header(&segment(elf::PT_GNU_STACK, 0..0, 16));
    out.write_align(8);
    out.write(&hook);
    let hash = |index: u32| Some(elf::hash(exports[index.checked_sub(1)? as usize].0.as_bytes()));
    out.write_hash(count, count, hash);
    out.write_null_dynamic_symbol();
    for (&name, &(_, address)) in names.iter().zip(exports) {
        out.write_dynamic_symbol(&Sym {
            name: Some(name),
            section: None,
            st_info: elf::STB_GLOBAL << 4 | elf::STT_NOTYPE,
            st_other: elf::STV_DEFAULT,
            st_shndx: elf::SHN_ABS,
            st_value: address as u64,
            st_size: 0,
        });
    }
    out.write_dynstr();
    out.write_align_dynamic();
    needed.into_iter().try_for_each(|path| out.write_dynamic_string(elf::DT_NEEDED, path))?;
    tables.into_iter().try_for_each(|(tag, value)| out.write_dynamic(tag, value as u64))?;
    Ok(bytes)
}

fn segment(p_type: u32, range: std::ops::Range<usize>, align: usize) -> ProgramHeader {
    let start = range.start as u64;
    let len = range.len() as u64;
    ProgramHeader {
        p_type,
        p_flags: elf::PF_R | elf::PF_W,
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: len,
        p_memsz: len,
        p_align: align as u64,
    }
}
