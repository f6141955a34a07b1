//! Files that appear whole or not at all.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf, is_separator};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// A file written beside its destination, and moved there by [`commit`](Self::commit).
/// Until then, and if it is dropped, any earlier file stays as it was.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    draft: BufWriter<NamedTempFile>,
}

impl AtomicFile {
    /// Fails at once if the destination can't be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::open(path).map_err(|source| Error::Io { path: path.into(), source })
    }

    /// Writes a whole file in one step.
    pub fn save(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let mut file = Self::create(&path)?;
        file.write_all(bytes).map_err(|source| Error::Io { path: path.as_ref().into(), source })?;
        file.commit()
    }

    /// The unfinished file, for a process that must end without dropping this.
    pub fn draft_path(&self) -> &Path {
        self.draft.get_ref().path()
    }

    fn open(path: &Path) -> io::Result<Self> {
        // Writing through a link must replace the file, not the link.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let earlier = fs::metadata(&path).ok();
        let names_folder =
            path.file_name().is_none() || path.to_string_lossy().ends_with(is_separator);
        if names_folder || earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "is not an ordinary file"));
        }
        if earlier.is_some() {
            fs::OpenOptions::new().write(true).open(&path)?;
        }
        // A plain `create_new` gives the usual permissions, where a temporary file's are private.
        let draft = tempfile::Builder::new()
            .prefix(".mixden-")
            .make_in(folder(&path), |draft| fs::File::create_new(draft))?;
        if let Some(earlier) = earlier {
            draft.as_file().set_permissions(earlier.permissions())?;
        }
        Ok(Self { path, draft: BufWriter::new(draft) })
    }

    /// Writes the file to disk, and puts it in place.
    pub fn commit(self) -> Result<()> {
        let Self { path, draft } = self;
        let finish = || {
            let draft = draft.into_inner().map_err(io::IntoInnerError::into_error)?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            // The rename outlasts a power cut only once the folder is on disk too. The file is in
            // place by now, so it is no failure that some systems can't open or sync a folder.
            fs::File::open(folder(&path)).and_then(|folder| folder.sync_all()).ok();
            Ok(())
        };
        finish().map_err(|source| Error::Io { path, source })
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}
