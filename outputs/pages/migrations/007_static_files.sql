-- The names that static/ has ever given the mirror. A file that has left static/ is removed, and one that someone else has put there is not.
-- The table bucket_walks takes the place of page_mirror, which stays for release 8666825.
CREATE TABLE page_static_files (
    name {{.Key}} PRIMARY KEY
);
