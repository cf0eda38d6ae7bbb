//! An ext4 file system on a loop device.

use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A mounted image. Dropping the value unmounts the image.
pub struct DiskImage {
    image_path: PathBuf,
    pub mount_point: PathBuf,
}

impl DiskImage {
    /// Creates an image of `size_bytes` in `directory`, formats it and mounts it.
    pub fn create(directory: &Path, size_bytes: u64) -> Result<Self> {
        let image_path = directory.join("image");
        let mount_point = directory.join("root");
        File::create(&image_path)?.set_len(size_bytes)?;
        std::fs::create_dir(&mount_point)?;
        let mut mkfs = Command::new("mkfs.ext4");
        run_checked_command(mkfs.args(["-q", "-m", "0", "-b", "4096"]).arg(&image_path))?;
        Self::mount_image(image_path, mount_point)
    }

    /// With `commit=600`, ext4 commits its journal only on a sync, so the image does not change while it is copied.
    fn mount_image(image_path: PathBuf, mount_point: PathBuf) -> Result<Self> {
        let mut mount = Command::new("mount");
        mount.args(["-o", "loop,commit=600,noinit_itable"]);
        run_checked_command(mount.args([&image_path, &mount_point]))?;
        Ok(Self {
            image_path,
            mount_point,
        })
    }

    /// Remounts a copy of the image that is taken before unmounting, which discards the page cache's dirty data.
    pub fn simulate_power_loss(self) -> Result<Self> {
        let image_path = self.image_path.clone();
        let mount_point = self.mount_point.clone();
        let copy_path = image_path.with_file_name("copy");
        let mut copy = Command::new("cp");
        run_checked_command(copy.arg("--sparse=always").args([&image_path, &copy_path]))?;
        drop(self);
        std::fs::rename(copy_path, &image_path)?;
        Self::mount_image(image_path, mount_point)
    }
}

impl Drop for DiskImage {
    fn drop(&mut self) {
        if let Err(error) = run_checked_command(Command::new("umount").arg(&self.mount_point)) {
            eprintln!("{error}");
        }
    }
}

/// Runs `command`, and returns an error that contains its stderr unless it succeeds.
fn run_checked_command(command: &mut Command) -> Result<()> {
    let output = command
        .output()
        .with_context(|| format!("cannot execute {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
