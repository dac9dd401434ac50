//! `-profile-use`.

use std::path::Path;

use irtool::Error;
use irtool::ir::Module;

use super::remark;

pub struct Profile {
    name: String,
    json: String,
}

impl Profile {
    pub fn read(path: &Path) -> irtool::Result<Self> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path)
            .map_err(|error| Error::new(format!("cannot read `{name}`: {error}")))?;
        let json =
            irtool::text::decode(bytes).map_err(|error| error.context(format!("`{name}`")))?;
        Ok(Self { name, json })
    }

    pub fn apply(self, module: &mut Module) -> irtool::Result<()> {
        let strangers = irtool::unstable::use_profile(module, &self.json, &self.name)?;
        if let Some(first) = strangers.first() {
            remark(&format!(
                "warning: the counts of {} of the functions in `{}` do not fit, such as those of `@{first}`\n\
                 help: write the profile with the same input and passes\n",
                strangers.len(),
                self.name,
            ));
        }
        Ok(())
    }
}
