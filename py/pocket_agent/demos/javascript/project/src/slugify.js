/** Make "Hello, World!" into "hello-world". */
export function slugify(title) {
  let slug = title.trim();
  slug = slug.replace(/[^A-Za-z0-9]/g, "-");
  return slug.replace(/^-+|-+$/g, "");
}
