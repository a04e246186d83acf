# EC2 is the one built-in driver with a switch for disk encryption.
enforcement: hard
message: Set encryptEbsVolume to true.
expression: driver != "amazonec2" || fields.encryptEbsVolume
