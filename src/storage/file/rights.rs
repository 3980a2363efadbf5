//! Who may read the files that hold a store's data.
//!
//! A file starts private to its maker, and is then opened as far as the store is. So no failure leaves it more open.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

/// Options under which a new file is private.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// A private folder in `parent`, which is removed when it is dropped.
pub(crate) fn private_folder_in(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

/// Gives `file` the group, the extended attributes, the permissions and the owner of `store`, and stops at the first
/// that it cannot. Only root can give a file away, so that comes last.
#[cfg(unix)]
pub(crate) fn copy_rights(store: &Path, file: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let model = store.metadata()?;
    fchown(file, None, Some(model.gid()))?;
    copy_attributes(store, file)?;
    file.set_permissions(model.permissions())?;
    fchown(file, Some(model.uid()), None)
}

/// As `copy_rights`, but fails only if someone would have other rights to `file` than to the store.
#[cfg(unix)]
pub(super) fn share_like(store: &Path, file: &File) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    let Err(refusal) = copy_rights(store, file) else { return Ok(()) };
    let (model, made) = (store.metadata()?, file.metadata()?);
    let group_matters = (model.mode() >> 3 ^ model.mode()) & 0o7 != 0;
    if group_matters && made.gid() != model.gid() {
        return Err(refusal);
    } else if made.mode() != model.mode() {
        copy_attributes(store, file)?;
        file.set_permissions(model.permissions())?;
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) use copy_rights as share_like;

#[cfg(not(unix))]
pub(crate) fn copy_rights(_: &Path, _: &File) -> io::Result<()> {
    Ok(())
}

/// Gives `path` the group of `store`, and then its owner.
pub(crate) fn copy_owner(store: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        let model = store.metadata()?;
        chown(path, None, Some(model.gid()))?;
        chown(path, Some(model.uid()), None)?;
    }
    Ok(())
}

/// Under an ACL, the group's bits are only its mask. Copied without it, they would be the rights of the owning group.
#[cfg(unix)]
fn copy_attributes(store: &Path, file: &File) -> io::Result<()> {
    use xattr::FileExt;

    const ACL: &str = "system.posix_acl_access";
    let names = match xattr::list(store) {
        Err(cause) if cause.kind() == io::ErrorKind::Unsupported => return Ok(()),
        listed => Vec::from_iter(listed?),
    };
    // A new file gets an ACL from its folder, which the store may not have.
    if !names.iter().any(|name| name == ACL) && file.list_xattr()?.any(|name| name == ACL) {
        file.remove_xattr(ACL)?;
    }
    for name in names {
        let Some(value) = xattr::get(store, &name)? else { continue };
        let copied = file.set_xattr(&name, &value);
        // Every kind of ACL is among these. Some other attributes are not ours to set.
        if name.as_encoded_bytes().starts_with(b"system.") {
            copied?;
        }
    }
    Ok(())
}

/// Makes `file` as open as `store`, or as near to that as its maker can. With no store's file, it is private.
pub(crate) fn protect_like(store: Option<&Path>, file: &File) {
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)).ok();
    if let Some(store) = store {
        copy_rights(store, file).ok();
    }
}

/// Opens a file to append to. If it is new, it is as open as `store`.
pub(crate) fn append_like(store: Option<&Path>, path: &Path) -> io::Result<File> {
    let file = private_file().create(true).append(true).open(path)?;
    if file.metadata()?.len() == 0 {
        protect_like(store, &file);
    }
    Ok(file)
}
